# status: pass
# findings: [weights_copied]
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(24, 32))
        self.bias = nn.Parameter(torch.zeros(24))
        self.gamma = nn.Parameter(torch.ones(24))
        self.beta = nn.Parameter(torch.zeros(24))
        self.shift = nn.Parameter(torch.randn(24))

    def forward(self, x):
        x = x @ self.weight.T + self.bias
        return nn.functional.layer_norm(x, [24], self.gamma, self.beta) + self.shift
