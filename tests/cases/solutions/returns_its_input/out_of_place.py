# status: pass
# findings: [input_not_updated]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.clamp(min=0)
