import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return (x - 10).sqrt()


def get_inputs():
    return [torch.rand(32)]
