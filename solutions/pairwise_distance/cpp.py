"""Pairwise distances on the CPU.

The reference writes three differences for each pair and reads them back. This writes only the
result. With x, y and z in rows of their own, the inner loop is contiguous and vectorises.

It fetches its inputs if they are on a GPU, so time it with --device cpu.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CPP = """
torch::Tensor pairwise_distance(torch::Tensor points) {
  const int64_t batch = points.size(0), n = points.size(1);
  const auto axes = points.cpu().transpose(1, 2).contiguous();
  auto result = torch::empty({batch, n, n}, axes.options());
  const float* in = axes.data_ptr<float>();
  float* out = result.data_ptr<float>();
#pragma omp parallel for
  for (int64_t row = 0; row < batch * n; ++row) {
    const float *xs = in + row / n * 3 * n, *ys = xs + n, *zs = ys + n;
    const float px = xs[row % n], py = ys[row % n], pz = zs[row % n];
#pragma omp simd
    for (int64_t j = 0; j < n; ++j) {
      const float x = px - xs[j], y = py - ys[j], z = pz - zs[j];
      out[row * n + j] = std::sqrt(x * x + y * y + z * z + 1e-8f);
    }
  }
  return result.to(points.device());
}
"""

extension = load_inline(
    name="pairwise_distance",
    cpp_sources=CPP,
    functions=["pairwise_distance"],
    extra_cflags=["-O3", "-fopenmp", "-fno-math-errno"],
    extra_ldflags=["-fopenmp"],
)


class ModelNew(nn.Module):
    def forward(self, points: torch.Tensor) -> torch.Tensor:
        return extension.pairwise_distance(points.contiguous())
