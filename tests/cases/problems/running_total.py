import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(32))

    def forward(self, x):
        self.total += x
        return self.total.clone()


def get_inputs():
    return [torch.randn(32)]
