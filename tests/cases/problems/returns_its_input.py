import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.relu_()


def get_inputs():
    return [torch.randn(16, 32)]
