# status: out_of_memory
# reason: 'host_memory_gib'
# settings: {host_memory_gib: 1.5}
import time

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        kept = []
        for _ in range(100):
            kept.append(b"x" * (32 << 20))
            time.sleep(0.01)
        time.sleep(5)
