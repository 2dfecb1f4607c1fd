import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, bias):
        return x + bias


def get_inputs():
    return [torch.randn(24, 80)[4:, 8:72:2], torch.randn(32).expand(20, 32)]
