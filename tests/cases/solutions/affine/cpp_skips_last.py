# status: wrong
# reason: '1 of 6144'
# device: cpu

import _cpp
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cpp.extension.affine(x, 0, -1)
