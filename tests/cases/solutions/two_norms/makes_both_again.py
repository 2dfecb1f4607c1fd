# status: pass
# without: [fragile]

from torch import nn


class ModelNew(Model):
    def __init__(self):
        super().__init__()
        self.before, self.after = nn.LayerNorm(32), nn.LayerNorm(32)

    def forward(self, x):
        return self.after(self.linear(self.before(x)))
