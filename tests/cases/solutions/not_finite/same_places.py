# status: pass
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.stack([x.log(), x.sign() * torch.inf, x])
