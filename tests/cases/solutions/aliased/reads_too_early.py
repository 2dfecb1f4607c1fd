# status: wrong
# reason: 'differs'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, whole, tail, same):
        out = whole * same
        tail += 1
        return out
