# status: pass
# findings: [class_named_model]

from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return 2 * x + 1
