# status: pass
# findings: [weights_copied]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.w = nn.ParameterList(torch.randn(16, 16) for _ in range(4))
        self.b = nn.ParameterList(torch.randn(16) for _ in range(4))

    def forward(self, x):
        q, k, v = (x @ self.w[n] + self.b[n] for n in range(3))
        return (q * k + v) @ self.w[3] + self.b[3]
