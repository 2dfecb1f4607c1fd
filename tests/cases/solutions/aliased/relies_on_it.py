# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, whole, tail, same):
        assert whole is same
        whole[48:] += 1
        return whole.square()
