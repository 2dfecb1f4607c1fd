"""A softmax along each row of a matrix."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

num_rows = 2048
num_columns = 2048


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.softmax(dim=1)


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(num_rows), popcorn_pri.jitter_int(num_columns))]


def get_init_inputs():
    return []


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A warp normalises one row. Subtracting the largest value keeps expf from overflowing.
__global__ void softmax_kernel(const float* x, float* out, int width) {
  const int64_t row = int64_t(blockIdx.x) * width;
  float top = -INFINITY, total = 0;
  for (int i = threadIdx.x; i < width; i += 32) top = fmaxf(top, x[row + i]);
  for (int step = 16; step; step /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
  for (int i = threadIdx.x; i < width; i += 32) total += expf(x[row + i] - top);
  for (int step = 16; step; step /= 2) total += __shfl_xor_sync(~0u, total, step);
  for (int i = threadIdx.x; i < width; i += 32) out[row + i] = expf(x[row + i] - top) / total;
}

torch::Tensor row_softmax(torch::Tensor x) {
  auto out = torch::empty_like(x);
  softmax_kernel<<<x.size(0), 32, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), out.data_ptr<float>(), x.size(1));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="row_softmax",
    cpp_sources="torch::Tensor row_softmax(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["row_softmax"],
)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.row_softmax(x.contiguous())
