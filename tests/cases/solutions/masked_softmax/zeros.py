# status: wrong
# reason: 'differs'

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, mask):
        return torch.zeros_like(x).masked_fill(mask, -1e9)
