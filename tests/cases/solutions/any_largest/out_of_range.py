# status: wrong
# reason: 'check_outputs raised'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.argmax(1) + 10**6
