# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.add_(x).sum(dim=0)
