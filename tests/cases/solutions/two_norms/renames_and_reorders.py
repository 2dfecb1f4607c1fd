# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.after, self.before = nn.LayerNorm(32), nn.LayerNorm(32)
        self.linear = nn.Linear(32, 32)

    def forward(self, x):
        return self.after(self.linear(self.before(x)))
