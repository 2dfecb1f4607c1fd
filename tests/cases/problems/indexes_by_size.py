import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, y):
        return x[y]


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(4000)), torch.arange(popcorn_pri.jitter_int(4000))]
