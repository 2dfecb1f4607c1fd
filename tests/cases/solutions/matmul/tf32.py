# status: wrong
# reason: 'differs'
# device: cuda

import torch
from torch import nn

torch.backends.cuda.matmul.allow_tf32 = True


class ModelNew(nn.Module):
    def forward(self, x, y):
        return x @ y
