# status: wrong
# reason: 'wrote past the end'
# device: cpu

import _cpp
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cpp.extension.affine(x, 0, 1)
