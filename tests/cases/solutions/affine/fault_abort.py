# status: runtime_error
# reason: 'SIGABRT'
import os

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        os.abort()
