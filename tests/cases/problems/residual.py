import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, residual):
        residual += x
        return residual.tanh()


def get_inputs():
    return [torch.randn(16, 32), torch.randn(16, 32)]
