"""RMSNorm on the CPU.

The reference makes four passes over memory. This makes one: a row is still in the cache when it
is read for the second time.

It fetches its inputs if they are on a GPU, so time it with --device cpu.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CPP = """
torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight, float eps) {
  const int64_t rows = x.size(0), width = x.size(1);
  const auto own_x = x.cpu(), own_weight = weight.cpu();
  auto result = torch::empty_like(own_x);
  const float *in = own_x.data_ptr<float>(), *gain = own_weight.data_ptr<float>();
  float* out = result.data_ptr<float>();
#pragma omp parallel for
  for (int64_t r = 0; r < rows; ++r) {
    const float* row = in + r * width;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < width; ++i) sum += row[i] * row[i];
    const float scale = 1 / std::sqrt(sum / width + eps);
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) out[r * width + i] = row[i] * scale * gain[i];
  }
  return result.to(x.device());
}
"""

extension = load_inline(
    name="rms_norm",
    cpp_sources=CPP,
    functions=["rms_norm"],
    extra_cflags=["-O3", "-fopenmp", "-fno-math-errno"],
    extra_ldflags=["-fopenmp"],
)


class ModelNew(nn.Module):
    def __init__(self, width: int, eps: float):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.eps = eps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.rms_norm(x.contiguous(), self.weight, self.eps)
