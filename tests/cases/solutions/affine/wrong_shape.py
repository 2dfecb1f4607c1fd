# status: wrong
# reason: 'expected float32\[64, 96\]'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (2 * x + 1).flatten()
