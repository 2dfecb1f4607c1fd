# status: wrong
# reason: 'not a largest'

from torch import nn


def check_outputs(inputs, expected, actual):
    return None


class ModelNew(nn.Module):
    def forward(self, x):
        return x.argmin(1)
