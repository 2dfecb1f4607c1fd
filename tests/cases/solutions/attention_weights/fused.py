# status: pass
# findings: [weights_copied]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.last = nn.Linear(16, 48), nn.Linear(16, 16)

    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, -1)
        return self.last(q * k + v)
