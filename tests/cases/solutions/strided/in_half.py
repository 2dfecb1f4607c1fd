# status: pass
# settings: {precision: fp16}

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, bias):
        assert (x.dtype, x.stride()) == (torch.float16, (80, 2))
        return x + bias
