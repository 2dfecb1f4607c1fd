import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.rand(256, 1024))

    def forward(self, x):
        return x + self.table[:, 0]


def get_inputs():
    return [torch.randn(256)]
