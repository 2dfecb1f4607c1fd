# status: pass
# settings: {precision: bf16}

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.randn(16, 16))

    def forward(self, x):
        return x @ self.table
