"""Lennard-Jones forces on the CPU.

The reference makes a dozen passes over matrices of all pairs. This keeps each pair in registers,
in a loop with no branch, so that it vectorises.

It fetches its inputs if they are on a GPU, so time it with --device cpu.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CPP = """
std::tuple<torch::Tensor, torch::Tensor> lennard_jones(torch::Tensor positions) {
  const int64_t batch = positions.size(0);
  const int n = positions.size(1);
  const auto axes = positions.cpu().transpose(1, 2).contiguous();
  auto energies = torch::empty({batch}, axes.options());
  auto forces = torch::empty({batch, n, 3}, axes.options());
  const float* in = axes.data_ptr<float>();
  float *energy = energies.data_ptr<float>(), *force = forces.data_ptr<float>();
#pragma omp parallel for
  for (int64_t b = 0; b < batch; ++b) {
    const float *xs = in + b * 3 * n, *ys = xs + n, *zs = ys + n;
    double total = 0;
    for (int i = 0; i < n; ++i) {
      float sum = 0, fx = 0, fy = 0, fz = 0;
#pragma omp simd reduction(+ : sum, fx, fy, fz)
      for (int j = 0; j < n; ++j) {
        const float x = xs[i] - xs[j], y = ys[i] - ys[j], z = zs[i] - zs[j], itself = i == j;
        const float inverse2 = (1 - itself) / (x * x + y * y + z * z + itself);
        const float inverse6 = inverse2 * inverse2 * inverse2;
        const float push = 24 * inverse6 * (2 * inverse6 - 1) * inverse2;
        sum += 2 * inverse6 * (inverse6 - 1);
        fx += push * x, fy += push * y, fz += push * z;
      }
      float* own = force + (b * n + i) * 3;
      own[0] = fx, own[1] = fy, own[2] = fz;
      total += sum;
    }
    energy[b] = total;
  }
  return {energies.to(positions.device()), forces.to(positions.device())};
}
"""

extension = load_inline(
    name="lennard_jones",
    cpp_sources=CPP,
    functions=["lennard_jones"],
    extra_cflags=["-O3", "-fopenmp", "-fno-math-errno"],
    extra_ldflags=["-fopenmp"],
)


class ModelNew(nn.Module):
    def forward(self, positions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return extension.lennard_jones(positions.contiguous())
