# status: pass
# findings: [weights_copied]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.w = nn.Parameter(torch.randn(32, 24))
        self.b = nn.Parameter(torch.randn(24))
        self.norm = nn.LayerNorm(24)
        self.bias = nn.Parameter(torch.randn(24))

    def forward(self, x):
        return self.norm(x @ self.w + self.b) + self.bias
