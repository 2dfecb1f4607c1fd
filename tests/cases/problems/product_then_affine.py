import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return 2 * (x @ x) + 1


def get_inputs():
    return [torch.randn(256, 256)]
