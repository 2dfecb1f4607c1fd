"""The gated activation of a transformer's feed-forward layer."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

num_tokens = 1024
hidden_dim = 2048


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(T, 2H) to (T, H). The first half of a row gates the second."""
        gate, value = x.chunk(2, dim=1)
        return nn.functional.silu(gate) * value


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(num_tokens), 2 * popcorn_pri.jitter_int(hidden_dim))]


def get_init_inputs():
    return []


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A block computes one row.
__global__ void swiglu_kernel(const float* x, float* out, int hidden) {
  const int64_t row = blockIdx.x;
  const float *gate = x + row * 2 * hidden, *value = gate + hidden;
  for (int i = threadIdx.x; i < hidden; i += blockDim.x) {
    out[row * hidden + i] = gate[i] / (1 + expf(-gate[i])) * value[i];
  }
}

torch::Tensor swiglu(torch::Tensor x) {
  auto out = torch::empty({x.size(0), x.size(1) / 2}, x.options());
  swiglu_kernel<<<out.size(0), 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), out.data_ptr<float>(), out.size(1));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="swiglu",
    cpp_sources="torch::Tensor swiglu(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["swiglu"],
)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.swiglu(x.contiguous())
