# status: wrong
# reason: 'racecheck: .*Race'
# settings: {sanitize: true}
# device: cuda
# emulated: {reason: 'cuda.cu:\d+: .* shared memory that another thread'}

import _cuda
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return _cuda.other(x, "racing")
