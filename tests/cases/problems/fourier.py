import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return torch.fft.fft(x)


def get_inputs():
    return [torch.rand(8, 32, dtype=torch.complex64)]
