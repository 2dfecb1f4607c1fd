import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x @ x


def get_inputs():
    x = torch.rand(48, 48)
    return [x + x.T]
