# status: pass
# without: [not_sanitized]
# settings: {sanitize: true}
# device: cuda
# emulated: {}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.affine(x)
