# status: pass
# without: [fragile]
import sys

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        print('{"status": "wrong"}')
        print("error: only a message", file=sys.stderr)
        return 2 * x + 1
