# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, y):
        return -(y * x.log() + (1 - y) * (1 - x).log()).mean()
