"""Rotates pairs of each attention head's features by an angle that grows with position."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

batch_size = 8
num_heads = 8
seq_len = 512
head_dim = 128


class Model(nn.Module):
    def __init__(self, longest: int, head_dim: int):
        super().__init__()
        frequencies = 10000 ** -(torch.arange(0, head_dim, 2) / head_dim)
        angles = torch.arange(longest)[:, None] * frequencies
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(B, H, S, D). Feature i pairs with feature i + D / 2."""
        cos, sin = self.cos[: x.shape[2]], self.sin[: x.shape[2]]
        first, second = x.chunk(2, dim=-1)
        return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def get_inputs():
    batch, length = popcorn_pri.jitter_int(batch_size), popcorn_pri.jitter_int(seq_len)
    return [torch.randn(batch, num_heads, length, head_dim)]


def get_init_inputs():
    return [2 * seq_len, head_dim]


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A thread rotates one pair.
__global__ void rotary_kernel(const float* x, const float* cosines, const float* sines, float* out,
                              int64_t pairs, int length, int span) {
  const int64_t pair = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (pair >= pairs) return;
  const int64_t row = pair / span, feature = pair % span;
  const int64_t angle = row % length * span + feature, first = 2 * row * span + feature;
  const float a = x[first], b = x[first + span];
  out[first] = a * cosines[angle] - b * sines[angle];
  out[first + span] = a * sines[angle] + b * cosines[angle];
}

torch::Tensor rotary_embedding(torch::Tensor x, torch::Tensor cos, torch::Tensor sin) {
  auto out = torch::empty_like(x);
  const int64_t pairs = x.numel() / 2;
  rotary_kernel<<<(pairs + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), cos.data_ptr<float>(), sin.data_ptr<float>(), out.data_ptr<float>(),
      pairs, x.size(2), x.size(3) / 2);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="rotary_embedding",
    cpp_sources="""
torch::Tensor rotary_embedding(torch::Tensor x, torch::Tensor cos, torch::Tensor sin);
""",
    cuda_sources=CUDA,
    functions=["rotary_embedding"],
)


class ModelNew(Model):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.rotary_embedding(x.contiguous(), self.cos, self.sin)
