# status: pass

import torch
from torch import nn

torch.use_deterministic_algorithms(True)


class ModelNew(nn.Module):
    def forward(self, x):
        return 2 * x + 1
