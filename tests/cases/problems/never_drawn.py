import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.sin()


def get_inputs():
    return [torch.linspace(0, 1, 32)]
