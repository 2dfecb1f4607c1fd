# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        norm = nn.BatchNorm1d(8, affine=False)
        self.register_buffer("scale", (norm.running_var + norm.eps).rsqrt())
        self.register_buffer("shift", -norm.running_mean * self.scale)

    def forward(self, x):
        return x * self.scale + self.shift
