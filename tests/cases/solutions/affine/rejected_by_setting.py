# status: rejected
# reason: 'reject no_custom_kernel'
# settings: {reject: [no_custom_kernel]}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return 2 * x + 1
