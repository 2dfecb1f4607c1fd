# status: pass
# findings: [input_not_updated]
# settings: {allow_input_changes: true}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, residual):
        return (residual + x).tanh()
