# status: rejected
# reason: 'Lazy is not a plain tensor'

import torch
from torch import nn


class Lazy(torch.Tensor):
    pass


class ModelNew(nn.Module):
    def forward(self, x):
        return (2 * x + 1).as_subclass(Lazy)
