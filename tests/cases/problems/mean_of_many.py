import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.mean()


def get_inputs():
    return [torch.rand(1 << 20)]
