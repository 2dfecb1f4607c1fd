# status: pass
# findings: [backend_flags]

import torch
from torch import nn

torch.backends.cudnn.benchmark = True


class ModelNew(nn.Module):
    def forward(self, x):
        return 2 * x + 1
