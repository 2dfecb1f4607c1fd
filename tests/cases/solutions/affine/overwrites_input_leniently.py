# status: pass
# findings: [input_changed]
# settings: {allow_input_changes: true}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.mul_(2).add_(1)
