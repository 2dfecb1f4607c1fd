# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.bn = nn.BatchNorm1d(32)

    def forward(self, x):
        return nn.functional.dropout(self.bn(x), 0.3, self.training)
