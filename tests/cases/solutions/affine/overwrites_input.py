# status: wrong
# reason: 'changed input 0'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.mul_(2).add_(1)
