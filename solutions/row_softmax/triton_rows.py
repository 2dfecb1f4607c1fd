"""A row softmax in Triton.

A program holds a whole row in registers, so the row is read once and each exponential is taken
once. The plain CUDA version reads it three times.
"""

import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def softmax_kernel(source, target, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0).to(tl.int64) * width + columns, columns < width
    row = tl.load(source + places, mask=inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(target + places, weights / tl.sum(weights), mask=inside)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        out = torch.empty_like(x)
        rows, width = x.shape
        softmax_kernel[(rows,)](x, out, width, BLOCK=triton.next_power_of_2(width), num_warps=8)
        return out
