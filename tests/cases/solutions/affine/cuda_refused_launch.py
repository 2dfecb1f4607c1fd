# status: runtime_error
# reason: 'invalid (configuration )?argument'
# device: cuda
# emulated: {}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.affine(x, threads=2048)
