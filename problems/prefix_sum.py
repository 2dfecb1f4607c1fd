"""The running total along each row of a matrix."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

num_rows = 1024
num_columns = 4096


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.cumsum(dim=1)


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(num_rows), popcorn_pri.jitter_int(num_columns))]


def get_init_inputs():
    return []


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A warp scans one row, 32 values at a time, and carries the total from each step to the next.
__global__ void scan_kernel(const float* x, float* out, int width) {
  const int64_t row = int64_t(blockIdx.x) * width;
  const int lane = threadIdx.x;
  double carried = 0;
  for (int start = 0; start < width; start += 32) {
    const int i = start + lane;
    float sum = i < width ? x[row + i] : 0;
    for (int step = 1; step < 32; step *= 2) {
      const float earlier = __shfl_up_sync(~0u, sum, step);
      if (lane >= step) sum += earlier;
    }
    if (i < width) out[row + i] = carried + sum;
    carried += __shfl_sync(~0u, sum, 31);
  }
}

torch::Tensor prefix_sum(torch::Tensor x) {
  auto out = torch::empty_like(x);
  scan_kernel<<<x.size(0), 32, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), out.data_ptr<float>(), x.size(1));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="prefix_sum",
    cpp_sources="torch::Tensor prefix_sum(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["prefix_sum"],
)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.prefix_sum(x.contiguous())
