import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return torch.stack([x.log(), x / 0, x])


def get_inputs():
    return [torch.randn(64)]
