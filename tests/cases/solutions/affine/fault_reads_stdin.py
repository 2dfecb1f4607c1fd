# status: runtime_error
# reason: 'EOFError'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return input()
