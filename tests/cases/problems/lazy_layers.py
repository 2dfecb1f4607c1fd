import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.LazyLinear(6), nn.LazyBatchNorm1d())

    def forward(self, x):
        return self.layers(x)


def get_inputs():
    return [torch.randn(32, 12)]
