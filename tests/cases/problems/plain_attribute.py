import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.randn(16, 16)

    def forward(self, x):
        return x @ self.table.to(x.device)


def get_inputs():
    return [torch.randn(8, 16)]
