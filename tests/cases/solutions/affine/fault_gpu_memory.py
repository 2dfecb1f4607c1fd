# status: out_of_memory
# reason: 'OutOfMemoryError'
# device: cuda

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.empty(1 << 42, device=x.device)
