# status: rejected
# reason: 'weak_problem'
# settings: {precision: bf16, reject: [weak_problem]}

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.mean()
