import random

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x + random.SystemRandom().randrange(2)


def get_inputs():
    return [torch.randn(8)]
