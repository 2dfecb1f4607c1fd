# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, index, ends):
        assert (ends.diff() > 0).all()
        return x.gather(0, index).cumsum(0)[ends]
