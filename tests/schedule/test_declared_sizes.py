"""Reduced sizes neither hide a fault nor invent one, and custom operators run as on a card."""

import pytest

PROBLEM = """
import torch
rows, width = ROWS, WIDTH
class Model(torch.nn.Module):
    def forward(self, x):
        return 3 * x
def get_inputs():
    return [torch.randn(rows, width, dtype=torch.float16)]
"""
# Only a problem of much work is reduced. This is work that takes little time, and changes no value.
BUSY = "3 * x + (x.float() @ x.new_zeros(width, 128).float())[:, :1].half()"
OUTSIDE = "at the declared sizes: scale reads outside its tensors"
SOLUTION = """
import torch, triton, triton.language as tl
@triton.jit
def scale(x, y, n, factor, BLOCK: tl.constexpr):
    column = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + column
    tl.store(y + at, tl.load(x + at, column < n) * factor, column < n)
@torch.library.custom_op("sizes::triple", mutates_args=(), device_types="cuda")
def triple(x: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda
    y, (rows, n) = torch.empty(x.shape, dtype=x.dtype, device="cuda"), x.shape
    scale[rows, triton.cdiv(n, 8192)](x, y, n, FACTOR, BLOCK=8192)
    return y
triple.register_kernel("cpu")(lambda x: 0 * x)
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return triple(x)
"""


@pytest.mark.parametrize(
    ("rows", "width", "forward", "factor", "cause", "words"),
    [
        (9, 2**28, "3 * x", "3", "out_of_bounds", OUTSIDE),
        (17, 2**28, "3 * x", "3", "out_of_bounds", OUTSIDE),  # The last row's offset wraps to 0.
        (128, 32768, BUSY, "3 if n < 30000 else 2", "wrong_values", "differs"),
    ],
    ids=["an offset overflows", "an offset wraps", "a path for wide rows"],
)
def test_a_fault_that_needs_the_declared_sizes_is_found(
    cpu, rows, width, forward, factor, cause, words
):
    pytest.importorskip("triton")
    problem = PROBLEM.replace("ROWS", str(rows)).replace("WIDTH", str(width))
    problem = problem.replace("3 * x", forward)
    brief = {"trials": 2, "extra_trials": False, "diagnose": False}
    result = cpu.evaluate(problem, SOLUTION.replace("FACTOR", factor), **brief)
    assert result.cause == cause, result.feedback
    assert words in result.reason


CUDA = """
import torch
from torch.utils.cpp_extension import load_inline
SOURCE = '''
__global__ void scale(const at::Half* x, at::Half* y, int n) {
  const int column = blockIdx.x * 256 + threadIdx.x, at = blockIdx.y * n + column;
  if (column < n) y[at] = 3 * float(x[at]);
}
at::Tensor triple(at::Tensor x) {
  auto y = torch::empty_like(x);
  const dim3 grid((x.size(1) + 255) / 256, x.size(0));
  scale<<<grid, 256>>>(x.data_ptr<at::Half>(), y.data_ptr<at::Half>(), x.size(1));
  return y;
}'''
triple = load_inline("triple", "at::Tensor triple(at::Tensor);", SOURCE, functions="triple").triple
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return triple(x)
"""


@pytest.mark.nvcc
def test_an_offset_in_cuda_that_wraps_back_into_its_tensor_is_found(cpu):
    problem = PROBLEM.replace("ROWS, WIDTH", "17, 2**28")
    result = cpu.evaluate(problem, CUDA, trials=2, extra_trials=False, diagnose=False)
    assert result.cause == "out_of_bounds", result.feedback
    assert "at the declared sizes" in result.reason
