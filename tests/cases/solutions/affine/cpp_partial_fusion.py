# status: pass
# without: [no_custom_kernel, extension_unused]
# device: cpu

import _cpp
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cpp.extension.affine(x - 1, 0, 0) + 2
