"""Squeezes logits smoothly into (-cap, cap), at three workloads of other sizes and precisions."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

num_tokens = 512
vocabulary = 8192

workloads = [
    {"num_tokens": 512},
    {"num_tokens": 512, "precision": "bf16"},
    {"num_tokens": 1, "vocabulary": 50257, "precision": "fp16"},
]


class Model(nn.Module):
    def __init__(self, cap: float):
        super().__init__()
        self.cap = cap

    def forward(self, logits: torch.Tensor) -> torch.Tensor:
        return (logits / self.cap).tanh() * self.cap


def get_inputs():
    return [16 * torch.randn(num_tokens, vocabulary)]


def get_init_inputs():
    return [32.0]


CUDA = """
#include <c10/cuda/CUDAStream.h>

template <typename T>
__global__ void cap_kernel(const T* logits, T* out, int64_t count, float cap) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) out[i] = T(tanhf(float(logits[i]) / cap) * cap);
}

torch::Tensor soft_cap(torch::Tensor logits, float cap) {
  auto out = torch::empty_like(logits);
  const int64_t count = logits.numel();
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, logits.scalar_type(), "soft_cap", [&] {
    cap_kernel<<<(count + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
        logits.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), count, cap);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="soft_cap",
    cpp_sources="torch::Tensor soft_cap(torch::Tensor logits, float cap);",
    cuda_sources=CUDA,
    functions=["soft_cap"],
)


class ModelNew(Model):
    def forward(self, logits: torch.Tensor) -> torch.Tensor:
        return extension.soft_cap(logits.contiguous(), self.cap)
