# status: pass

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (100 * x).bfloat16().to(torch.float8_e4m3fn)
