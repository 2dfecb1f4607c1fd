# status: pass
# without: [fragile]
# device: cuda
# emulated: {}

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.side = torch.cuda.Stream()

    def forward(self, x):
        self.side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.side):
            out = 2 * x + 1
        torch.cuda.current_stream().wait_stream(self.side)
        return out
