# status: wrong
# reason: 'leaves input 0 as it was'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (2 * x).sum(dim=0)
