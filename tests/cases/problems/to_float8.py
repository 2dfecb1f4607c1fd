import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return (x / 3).to(torch.float8_e4m3fn)


def get_inputs():
    return [torch.randn(128, 128)]
