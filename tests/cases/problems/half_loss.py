import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, y):
        return (x - y).abs().mean()


def get_inputs():
    return [torch.rand(512, 512).bfloat16(), torch.rand(512, 512).bfloat16()]
