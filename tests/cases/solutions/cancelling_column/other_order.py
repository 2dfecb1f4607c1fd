# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x - (x.flip(1) / 16).cumsum(1)[:, -1:]
