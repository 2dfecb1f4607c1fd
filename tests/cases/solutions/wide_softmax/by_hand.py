# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        weights = (x - x.amax(dim=1, keepdim=True)).exp()
        return weights / weights.sum(dim=1, keepdim=True)
