# status: rejected
# reason: 'log_limit_mib'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        while True:
            print("x" * 10_000)
