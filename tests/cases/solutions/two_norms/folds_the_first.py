# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        norm, linear = nn.LayerNorm(32), nn.Linear(32, 32)
        self.weight = nn.Parameter(linear.weight * norm.weight)
        self.bias = nn.Parameter(linear.bias + linear.weight @ norm.bias)
        self.norm = nn.LayerNorm(32)

    def forward(self, x):
        return self.norm(nn.functional.layer_norm(x, [32]) @ self.weight.T + self.bias)
