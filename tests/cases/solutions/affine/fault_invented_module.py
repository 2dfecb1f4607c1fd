# status: build_error
# reason: 'ModuleNotFoundError'

from torch import nn

__import__("no_such_module")


class ModelNew(nn.Module):
    def forward(self, x):
        return x
