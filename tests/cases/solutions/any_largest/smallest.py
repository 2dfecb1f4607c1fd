# status: wrong
# reason: 'check_outputs says: not a largest'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.argmin(1)
