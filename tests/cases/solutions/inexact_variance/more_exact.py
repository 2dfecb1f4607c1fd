# status: pass
# findings: [arbitrated]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.var(dim=1, correction=0)
