import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.both = nn.Linear(16, 24)

    def forward(self, x):
        gate, up = self.both(x).chunk(2, -1)
        return gate.sigmoid() * up


def get_inputs():
    return [torch.randn(8, 16)]
