# status: pass
# findings: [weights_copied]
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mask", torch.ones(32, 32).tril())
        self.register_buffer("projection", torch.rand(32, 8))

    def forward(self, x):
        return (x * self.mask) @ self.projection
