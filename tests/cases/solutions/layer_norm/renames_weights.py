# status: pass
# without: [fragile, weights_copied]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.beta = nn.Parameter(torch.zeros(32))
        self.gamma = nn.Parameter(torch.ones(32))
        self.dense = nn.Linear(32, 32)

    def forward(self, x):
        return self.dense(nn.functional.layer_norm(x, [32], self.gamma, self.beta))
