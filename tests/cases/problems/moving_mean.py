import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(32))

    def forward(self, x):
        out = x - self.mean
        self.mean += 0.1 * out
        return out


def get_inputs():
    return [torch.randn(32)]
