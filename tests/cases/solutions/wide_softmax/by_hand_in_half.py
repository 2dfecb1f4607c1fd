# status: pass
# settings: {precision: bf16}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.float().log_softmax(dim=1).exp().to(x.dtype)
