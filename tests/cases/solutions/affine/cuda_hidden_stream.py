# status: pass
# at_least_ms: 0.09
# device: cuda
# emulated: {}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.affine(x, spin=200_000, aside=True)
