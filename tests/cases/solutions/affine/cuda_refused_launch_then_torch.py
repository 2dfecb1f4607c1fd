# status: runtime_error
# reason: 'invalid (configuration )?argument'
# device: cuda
# emulated: {}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        out = 2 * x + 1
        _cuda.affine(x, threads=2048)
        return out
