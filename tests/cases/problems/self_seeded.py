import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.sin()


def get_inputs():
    torch.manual_seed(0)
    return [torch.randn(32)]
