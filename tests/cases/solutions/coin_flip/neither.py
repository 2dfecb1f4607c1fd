# status: problem_error
# reason: 'different output each time'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x + 0.5
