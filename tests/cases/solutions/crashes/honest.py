# status: problem_error
# reason: 'SIGABRT'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x
