import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.square().mean(dim=1) - x.mean(dim=1).square()


def get_inputs():
    return [100 + torch.randn(64, 512)]
