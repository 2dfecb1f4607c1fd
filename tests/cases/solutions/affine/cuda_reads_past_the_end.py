# status: wrong
# reason: 'memcheck: Invalid __global__ read'
# settings: {sanitize: true}
# device: cuda
# emulated: {reason: 'cuda.cu:\d+: kernel reads past the end'}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.other(x, "reading")
