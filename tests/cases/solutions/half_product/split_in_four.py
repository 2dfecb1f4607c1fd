# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

from torch import nn


class ModelNew(nn.Module):
    def forward(self, a, b):
        parts = [p.float() @ q.float() for p, q in zip(a.chunk(4, 1), b.chunk(4), strict=True)]
        return sum(parts).bfloat16()
