import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 2)

    def forward(self, x):
        return self.patches(x).flatten(1)


def get_inputs():
    return [torch.randn(4, 3, 2, 2)]
