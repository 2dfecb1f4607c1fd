import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.unused = nn.Linear(32, 32, bias=False)
        self.register_buffer("mask", torch.ones(32, 32).tril())
        self.register_buffer("projection", torch.randn(32, 8))

    def forward(self, x):
        return (x * self.mask) @ self.projection


def get_inputs():
    return [torch.randn(32, 32)]
