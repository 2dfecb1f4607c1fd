# status: wrong
# reason: 'too large on average'

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (104 * x).to(torch.float8_e4m3fn)
