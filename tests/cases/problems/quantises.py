import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.bfloat16().float()


def get_inputs():
    return [torch.randn(256)]
