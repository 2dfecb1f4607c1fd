# status: correct
# findings: [no_custom_kernel]
# settings: {timing: false}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return 2 * x + 1
