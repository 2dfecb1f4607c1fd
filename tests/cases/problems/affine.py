import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return 2 * x + 1


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(64), popcorn_pri.jitter_int(96))]
