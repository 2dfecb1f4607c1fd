# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.new_zeros(50).index_add_(0, x, torch.ones_like(x))
