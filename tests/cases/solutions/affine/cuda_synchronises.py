# status: pass
# without: [no_custom_kernel, extension_unused, fragile]
# device: cuda
# emulated: {}

import _cuda
import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        out = _cuda.affine(x)
        torch.cuda.synchronize()
        return out
