"""Divides each row by its root mean square, and scales each column by a learned weight."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

num_tokens = 4096
width = 1024


class Model(nn.Module):
    def __init__(self, width: int, eps: float):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.eps = eps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * (x.square().mean(dim=-1, keepdim=True) + self.eps).rsqrt() * self.weight


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(num_tokens), width)]


def get_init_inputs():
    return [width, 1e-6]


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A warp normalises one row.
__global__ void norm_kernel(const float* x, const float* weight, float* out, int width, float eps) {
  const int64_t row = int64_t(blockIdx.x) * width;
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += 32) sum += x[row + i] * x[row + i];
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  const float scale = rsqrtf(sum / width + eps);
  for (int i = threadIdx.x; i < width; i += 32) out[row + i] = x[row + i] * scale * weight[i];
}

torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight, float eps) {
  auto out = torch::empty_like(x);
  norm_kernel<<<x.size(0), 32, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), weight.data_ptr<float>(), out.data_ptr<float>(), x.size(1), eps);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="rms_norm",
    cpp_sources="torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight, float eps);",
    cuda_sources=CUDA,
    functions=["rms_norm"],
)


class ModelNew(Model):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.rms_norm(x.contiguous(), self.weight, self.eps)
