# status: wrong
# reason: 'output\[1\]\[0\] differs'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (x + 1, [x.argmax(dim=1) + 2**40 + 1, x > 0], {"rows": 8, "sum": x.sum(dim=0)})
