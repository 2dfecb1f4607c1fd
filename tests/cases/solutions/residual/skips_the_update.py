# status: wrong
# reason: 'leaves input 1 as it was'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, residual):
        return (residual + x).tanh()
