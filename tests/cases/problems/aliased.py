import torch
from torch import nn


class Model(nn.Module):
    def forward(self, whole, tail, same):
        tail += 1
        return whole * same


def get_inputs():
    whole = torch.randn(64)
    return [whole, whole[48:], whole]
