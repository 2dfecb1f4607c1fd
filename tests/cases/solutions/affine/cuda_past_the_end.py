# status: wrong
# reason: 'wrote past the end'
# device: cuda
# emulated: {reason: 'affine_kernel \w+ past the end'}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.affine(x, past=1)
