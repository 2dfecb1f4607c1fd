# status: wrong
# reason: 'differs'

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(32))

    def forward(self, x):
        self.mean += 0.1 * (x - self.mean)
        return x - self.mean
