# status: pass
# findings: [weights_copied]
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(32)
        self.w = nn.Parameter(torch.randn(32, 32))
        self.b = nn.Parameter(torch.randn(32))

    def forward(self, x):
        return self.norm(x) @ self.w.T + self.b
