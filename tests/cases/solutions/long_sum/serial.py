# status: pass
# without: [fragile]

import numpy as np
import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.from_numpy(np.cumsum(x.cpu().numpy(), axis=1)[:, -1].copy()).to(x.device)
