# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        assert x.stride() == (1, 8)
        return x * 3
