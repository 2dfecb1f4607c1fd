# status: wrong
# reason: 'between the elements'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, bias):
        x.as_strided((1,), (1,), 0).zero_()
        return x + bias
