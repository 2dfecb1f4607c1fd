import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, y):
        return nn.functional.binary_cross_entropy(x, y)


def get_inputs():
    return [0.1 + 0.8 * torch.rand(64), torch.rand(64)]
