# status: wrong
# reason: 'memcheck: Invalid __global__ read'
# settings: {sanitize: true}
# device: cuda
# emulated: {reason: '^kernel reads past the end .*_cuda.py:18'}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.other(x, "reading")
