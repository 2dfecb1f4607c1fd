import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.argmax(1)


def get_inputs():
    return [torch.randint(40, (64, 64)).float()]


def check_outputs(inputs, expected, actual):
    picked = inputs[0].gather(1, actual[:, None])
    return None if torch.equal(picked[:, 0], inputs[0].amax(1)) else "not a largest element"
