# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.abs().log()
