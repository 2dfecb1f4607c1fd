# status: runtime_error
# reason: '^ValueError: no.*fault_raises.py:\d+\)'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        raise ValueError("no")
