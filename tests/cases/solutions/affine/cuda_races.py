# status: wrong
# reason: 'racecheck: .*Race'
# settings: {sanitize: true}
# device: cuda
# emulated: {reason: 'shared memory that another thread .*_cuda.py:24'}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.other(x, "racing")
