# status: wrong

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (x / 4).to(torch.float8_e4m3fn)
