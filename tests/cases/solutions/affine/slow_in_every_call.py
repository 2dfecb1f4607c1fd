# status: pass
# without: [fragile]
# settings: {timeout_s: 2.5, trials: 2}

import time

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        time.sleep(0.2)
        return 2 * x + 1
