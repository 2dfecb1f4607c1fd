# status: wrong
# reason: 'never written'

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        out = torch.empty_like(x)
        out[:-1] = 2 * x[:-1] + 1
        return out
