# status: timeout
# reason: 'limit of 2 s'
# settings: {timeout_s: 2}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        while True:
            pass
