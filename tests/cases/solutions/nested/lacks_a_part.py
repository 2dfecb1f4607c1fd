# status: wrong
# reason: 'it returns'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (x + 1,)
