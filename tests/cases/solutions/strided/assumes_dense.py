# status: wrong
# reason: 'differs'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, bias):
        return x.as_strided(x.shape, (32, 1)) + bias
