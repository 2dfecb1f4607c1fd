# status: wrong
# reason: 'differs'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return 1.1 * x.var(dim=1, correction=0)
