# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return [1 + x, (x.argmax(dim=1) + 2**40, x > 0), {"sum": x.sum(dim=0), "rows": 8}]
