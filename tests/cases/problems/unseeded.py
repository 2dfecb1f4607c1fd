import numpy as np
import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x + np.random.default_rng().random()


def get_inputs():
    return [torch.randn(8)]
