import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.log()


def get_inputs():
    return [1 + torch.rand(32, 32)]
