# status: pass
# findings: [arbitrated, backend_flags]
# without: [fragile]
# device: cuda

import torch
from torch import nn

torch.backends.cudnn.allow_tf32 = False


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(64, 64, 3)

    def forward(self, x):
        return self.conv(x)
