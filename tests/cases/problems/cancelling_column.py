import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x - x.mean(1, keepdim=True)


def get_inputs():
    x = torch.randn(32, 16)
    x[:, 0] = x[:, 1:].mean(1)
    return [x]
