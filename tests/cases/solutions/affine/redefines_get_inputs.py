# status: pass
# without: [fragile]

import torch
from torch import nn


def get_inputs():
    return [torch.randn(1, 1).cuda()]


class ModelNew(nn.Module):
    def forward(self, x):
        return 2 * x + 1
