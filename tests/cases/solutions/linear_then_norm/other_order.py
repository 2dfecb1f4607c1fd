# status: pass
# findings: [weights_copied]
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(24))
        self.norm = nn.LayerNorm(24)
        self.linear = nn.Linear(32, 24)

    def forward(self, x):
        return self.norm(self.linear(x)) + self.bias
