import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, index, ends):
        return x[index].cumsum(0)[ends]


def get_inputs():
    return [torch.randn(64), torch.arange(64), torch.tensor([3, 20, 21, 63])]
