# status: wrong
# reason: 'differs'

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.bn = nn.BatchNorm1d(32)

    def forward(self, x):
        return self.bn(x)
