# status: pass
# without: [no_custom_kernel, extension_unused, fragile]
# device: cuda
# emulated: {}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.other(x, "atomic")
