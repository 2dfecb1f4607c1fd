# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(12, 6), nn.BatchNorm1d(6))

    def forward(self, x):
        return self.layers(x)
