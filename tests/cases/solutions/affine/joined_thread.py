# status: pass
# without: [fragile]
import threading

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        out = torch.empty_like(x)
        worker = threading.Thread(target=lambda: out.copy_(2 * x + 1))
        worker.start()
        worker.join()
        return out
