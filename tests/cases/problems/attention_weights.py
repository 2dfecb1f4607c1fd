import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(16, 16) for _ in range(4))

    def forward(self, x):
        return self.out(self.q(x) * self.k(x) + self.v(x))


def get_inputs():
    return [torch.randn(8, 16)]
