import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.mul_(2).sum(dim=0)


def get_inputs():
    return [torch.randn(8, 32)]
