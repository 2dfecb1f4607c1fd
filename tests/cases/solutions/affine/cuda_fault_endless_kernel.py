# status: timeout
# reason: 'limit of 2 s'
# settings: {timeout_s: 2}
# device: cuda

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.affine(x, spin=12_000_000_000)
