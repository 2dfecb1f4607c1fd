# status: runtime_error
# reason: 'fault_raises.py:\d+: ValueError: no'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        raise ValueError("no")
