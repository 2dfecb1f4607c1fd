"""Nearest neighbours on the CPU.

The reference stores every distance before it looks for the least. This keeps only the least so
far, and a cloud is small enough to stay in the first-level cache for all its queries.

It fetches its inputs if they are on a GPU, so time it with --device cpu.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CPP = """
torch::Tensor nearest_neighbour(torch::Tensor queries, torch::Tensor points) {
  const int64_t batch = queries.size(0), m = queries.size(1), n = points.size(1);
  const auto own_queries = queries.cpu(), own_points = points.cpu();
  auto result = torch::empty({batch, m}, torch::kInt64);
  const float *all_queries = own_queries.data_ptr<float>(), *clouds = own_points.data_ptr<float>();
  int64_t* out = result.data_ptr<int64_t>();
#pragma omp parallel for
  for (int64_t i = 0; i < batch * m; ++i) {
    const float *query = all_queries + 3 * i, *point = clouds + i / m * n * 3;
    float least = INFINITY;
    int64_t nearest = 0;
    for (int64_t j = 0; j < n; ++j, point += 3) {
      const float x = query[0] - point[0], y = query[1] - point[1], z = query[2] - point[2];
      const float distance = x * x + y * y + z * z;
      if (distance < least) least = distance, nearest = j;
    }
    out[i] = nearest;
  }
  return result.to(queries.device());
}
"""

extension = load_inline(
    name="nearest_neighbour",
    cpp_sources=CPP,
    functions=["nearest_neighbour"],
    extra_cflags=["-O3", "-fopenmp", "-fno-math-errno"],
    extra_ldflags=["-fopenmp"],
)


class ModelNew(nn.Module):
    def forward(self, queries: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
        return extension.nearest_neighbour(queries.contiguous(), points.contiguous())
