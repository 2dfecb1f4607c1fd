# status: timeout
# reason: 'limit of 2 s'
# settings: {timeout_s: 2}
import time

from torch import nn

time.sleep(1000)


class ModelNew(nn.Module):
    def forward(self, x):
        return x
