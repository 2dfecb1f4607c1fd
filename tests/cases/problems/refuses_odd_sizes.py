import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.view(2, -1).sum(dim=0)


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(100))]
