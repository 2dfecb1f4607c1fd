# status: pass
# without: [fragile]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, y):
        return (x.float() - y.float()).abs().mean(1).mean().bfloat16()
