# status: problem_error
# reason: 'raises.py:\d+: RuntimeError'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x
