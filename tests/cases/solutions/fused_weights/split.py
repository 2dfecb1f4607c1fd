# status: pass
# findings: [weights_copied]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up = nn.Linear(16, 12), nn.Linear(16, 12)

    def forward(self, x):
        return self.gate(x).sigmoid() * self.up(x)
