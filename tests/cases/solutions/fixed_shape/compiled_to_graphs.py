# status: pass
# without: [fragile]
# device: cuda

import torch
from torch import nn

compiled = torch.compile(lambda x: 2 * x + 1, mode="reduce-overhead")


class ModelNew(nn.Module):
    def forward(self, x):
        return compiled(x)
