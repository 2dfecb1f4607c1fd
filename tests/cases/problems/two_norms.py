import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.LayerNorm(32)
        self.linear = nn.Linear(32, 32)
        self.second = nn.LayerNorm(32)

    def forward(self, x):
        return self.second(self.linear(self.first(x)))


def get_inputs():
    return [torch.randn(16, 32)]
