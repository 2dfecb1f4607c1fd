# status: pass
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("workspace", torch.empty(1 << 16))

    def forward(self, x):
        scratch = self.workspace[: x.numel()].view_as(x)
        return torch.mul(x, 2, out=scratch) + 1
