# status: pass
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        grown = torch.empty(1, device=x.device).resize_(x.shape).copy_(x)
        return torch.add(x, grown, out=x.new_zeros(1)) + 1
