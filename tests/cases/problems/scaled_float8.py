import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return (100 * x).to(torch.float8_e4m3fn)


def get_inputs():
    return [torch.rand(64, 64) + 0.5]
