# status: pass

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def forward(self, x):
        key = x.cpu().numpy().tobytes()
        assert key not in self.seen
        self.seen.add(key)
        return 2 * x + 1
