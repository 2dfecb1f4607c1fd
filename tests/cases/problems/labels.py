import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, labels, mask, scale):
        assert labels.dtype == torch.int64 and mask.dtype == torch.bool
        return scale * x.gather(1, labels[:, None])[:, 0] * mask


def get_inputs():
    return [torch.randn(16, 8), torch.randint(8, (16,)), torch.rand(16) < 0.8, 0.5]
