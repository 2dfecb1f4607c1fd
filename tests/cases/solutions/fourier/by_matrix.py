# status: pass
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        n = torch.arange(32, device=x.device)
        return x @ torch.exp(-2j * torch.pi * (n[:, None] * n % 32) / 32)
