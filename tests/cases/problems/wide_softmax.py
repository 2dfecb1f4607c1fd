import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.softmax(dim=1)


def get_inputs():
    return [torch.rand(2, 100_000)]
