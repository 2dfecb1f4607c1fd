# status: wrong
# reason: 'input 0 differs'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        out = (2 * x).sum(dim=0)
        x.zero_()
        return out
