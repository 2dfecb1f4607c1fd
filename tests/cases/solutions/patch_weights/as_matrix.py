# status: pass
# findings: [weights_copied]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.matrix = nn.Parameter(torch.randn(8, 12))
        self.shift = nn.Parameter(torch.randn(1, 8))

    def forward(self, x):
        return x.flatten(1) @ self.matrix.T + self.shift
