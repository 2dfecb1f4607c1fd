import numpy as np
import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.cos()


def get_inputs():
    return [torch.from_numpy(np.random.rand(16) * torch.rand(16).numpy())]
