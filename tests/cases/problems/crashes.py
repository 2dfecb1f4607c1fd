import os

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        os.abort()


def get_inputs():
    return [torch.randn(8)]
