# status: pass
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.exp2(x * 1.442695)
