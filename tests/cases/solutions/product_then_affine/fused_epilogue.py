# status: pass
# without: [token_kernel, no_custom_kernel]

import _kernel
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _kernel.affine(x @ x)
