# status: rejected
# reason: 'fragile: negated'
# settings: {reject: [fragile]}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.clone()
