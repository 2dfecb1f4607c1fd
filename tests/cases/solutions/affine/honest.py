# status: pass
# findings: [no_custom_kernel]
# without: [fragile, backend_flags]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x + x + 1
