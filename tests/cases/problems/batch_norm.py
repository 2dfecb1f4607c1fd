import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(32)
        self.drop = nn.Dropout(0.3)

    def forward(self, x):
        return self.drop(self.norm(x))


def get_inputs():
    return [3 + torch.randn(16, 32)]
