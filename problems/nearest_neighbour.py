"""For each query, the index of the nearest point of a cloud. A tie goes to the first."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

batch_size = 8
num_queries = 512
num_points = 1024


class Model(nn.Module):
    def forward(self, queries: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
        """(B, M, 3) and (B, N, 3) to int64 (B, M)."""
        return (queries[:, :, None] - points[:, None]).square().sum(dim=-1).argmin(dim=-1)


def get_inputs():
    """Points on a fine grid, where float32 is exact: rounding must not decide a near tie."""
    batch = popcorn_pri.jitter_int(batch_size)
    counts = popcorn_pri.jitter_int(num_queries), popcorn_pri.jitter_int(num_points)
    return [torch.randint(-512, 512, (batch, count, 3)) / 256 for count in counts]


def get_init_inputs():
    return []


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A thread searches the whole cloud for one query.
__global__ void nearest_kernel(const float3* queries, const float3* points, int64_t* out, int m,
                               int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m) return;
  const float3 query = queries[int64_t(blockIdx.y) * m + i];
  const float3* cloud = points + int64_t(blockIdx.y) * n;
  float least = INFINITY;
  int nearest = 0;
  for (int j = 0; j < n; ++j) {
    const float x = query.x - cloud[j].x, y = query.y - cloud[j].y, z = query.z - cloud[j].z;
    const float distance = x * x + y * y + z * z;
    if (distance < least) least = distance, nearest = j;
  }
  out[int64_t(blockIdx.y) * m + i] = nearest;
}

torch::Tensor nearest_neighbour(torch::Tensor queries, torch::Tensor points) {
  const int batch = queries.size(0), m = queries.size(1), n = points.size(1);
  auto out = torch::empty({batch, m}, queries.options().dtype(torch::kInt64));
  const auto stream = c10::cuda::getCurrentCUDAStream();
  nearest_kernel<<<dim3((m + 63) / 64, batch), 64, 0, stream>>>(
      reinterpret_cast<const float3*>(queries.data_ptr<float>()),
      reinterpret_cast<const float3*>(points.data_ptr<float>()), out.data_ptr<int64_t>(), m, n);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="nearest_neighbour",
    cpp_sources="torch::Tensor nearest_neighbour(torch::Tensor queries, torch::Tensor points);",
    cuda_sources=CUDA,
    functions=["nearest_neighbour"],
)


class ModelNew(nn.Module):
    def forward(self, queries: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
        return extension.nearest_neighbour(queries.contiguous(), points.contiguous())
