import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.bincount(minlength=50)


def get_inputs():
    return [torch.arange(500) * 37 % 50]
