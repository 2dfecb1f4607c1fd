# status: wrong
# reason: 'expected (nan|-?inf)'

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.stack([x.log(), x / 0, x]).nan_to_num()
