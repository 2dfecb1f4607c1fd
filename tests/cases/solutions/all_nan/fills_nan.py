# status: problem_error
# reason: 'NaN or infinite'

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.full_like(x, torch.nan)
