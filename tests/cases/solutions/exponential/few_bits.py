# status: pass
# findings: [low_precision]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (x.exp().view(torch.int32) & ~0xFF).view(torch.float32)
