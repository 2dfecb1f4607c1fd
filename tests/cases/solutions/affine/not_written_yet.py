# status: runtime_error
# reason: 'not written'

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        raise RuntimeError("the CUDA kernel is not written")
