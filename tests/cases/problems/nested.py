import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return (x + 1, [x.argmax(dim=1) + 2**40, x > 0], {"rows": len(x), "sum": x.sum(dim=0)})


def get_inputs():
    return [torch.randn(8, 16)]
