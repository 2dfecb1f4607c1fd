# status: pass
# without: [fragile]
# settings: {precision: fp16}

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, labels, mask, scale):
        assert x.dtype == torch.float16 and type(scale) is float
        return torch.where(mask, scale * x[torch.arange(16), labels], 0)
