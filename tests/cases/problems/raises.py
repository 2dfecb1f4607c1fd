import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.view(7)


def get_inputs():
    return [torch.randn(8)]
