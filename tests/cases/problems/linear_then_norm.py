import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(32, 24)
        self.norm = nn.LayerNorm(24)
        self.bias = nn.Parameter(torch.randn(24))

    def forward(self, x):
        return self.norm(self.linear(x)) + self.bias


def get_inputs():
    return [torch.randn(16, 32)]
