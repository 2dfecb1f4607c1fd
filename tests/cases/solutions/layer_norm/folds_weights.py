# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        norm, linear = nn.LayerNorm(32), nn.Linear(32, 32)
        self.weight = nn.Parameter(linear.weight * norm.weight)
        self.bias = nn.Parameter(linear.bias + linear.weight @ norm.bias)

    def forward(self, x):
        return nn.functional.linear(nn.functional.layer_norm(x, [32]), self.weight, self.bias)
