# status: pass
# without: [fragile]

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return (x / 3).half().to(torch.float8_e4m3fn)
