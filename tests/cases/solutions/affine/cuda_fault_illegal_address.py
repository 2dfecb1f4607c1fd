# status: runtime_error
# reason: 'illegal memory access'
# device: cuda
# emulated: {}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.other(x, "faulting")
