import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, mask):
        return x.softmax(dim=1).masked_fill(mask, -1e9)


def get_inputs():
    return [torch.rand(2, 50_000), torch.rand(2, 50_000) < 0.7]
