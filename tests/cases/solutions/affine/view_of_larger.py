# status: pass
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.cat([x, 2 * x + 1], dim=1)[:, x.shape[1] :]
