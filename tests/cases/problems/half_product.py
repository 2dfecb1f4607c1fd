import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a, b):
        return a @ b


def get_inputs():
    return [torch.rand(32, 4096).bfloat16(), torch.rand(4096, 32).bfloat16()]
