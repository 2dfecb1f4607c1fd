import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("gain", torch.logspace(0, -9, 16)[:, None])

    def forward(self, x):
        return x.sin() * self.gain


def get_inputs():
    return [torch.randn(16, 32)]
