# status: out_of_memory
# reason: 'allocate'

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.empty(1 << 50, device="cpu")
