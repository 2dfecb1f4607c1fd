"""Nearest neighbours with a warp for every two queries.

Thirty-two lanes split the cloud between them, which fills the card and shortens the serial loop.
A block stages the cloud in shared memory, and each point read from there serves two queries.
The lanes then agree on the nearest by shuffles.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <c10/cuda/CUDAStream.h>

constexpr int WARPS = 8, THREADS = 32 * WARPS, QUERIES = 2, TILE = 1024;

__global__ void __launch_bounds__(THREADS) nearest_kernel(
    const float3* __restrict__ queries, const float3* __restrict__ points,
    int64_t* __restrict__ out, int m, int n) {
  __shared__ float3 tile[TILE];
  const int lane = threadIdx.x % 32, first = (blockIdx.x * WARPS + threadIdx.x / 32) * QUERIES;
  const int64_t batch = blockIdx.y;
  float3 query[QUERIES];
  float least[QUERIES];
  int nearest[QUERIES];
#pragma unroll
  for (int q = 0; q < QUERIES; ++q) {
    query[q] = queries[batch * m + min(first + q, m - 1)];
    least[q] = INFINITY, nearest[q] = 0;
  }
  for (int start = 0; start < n; start += TILE) {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE / THREADS; ++k) {
      const int j = k * THREADS + threadIdx.x;
      tile[j] = points[batch * n + min(start + j, n - 1)];
    }
    __syncthreads();
    const int count = min(TILE, n - start);
#pragma unroll 4
    for (int j = lane; j < count; j += 32) {
      const float3 point = tile[j];
#pragma unroll
      for (int q = 0; q < QUERIES; ++q) {
        const float x = query[q].x - point.x, y = query[q].y - point.y, z = query[q].z - point.z;
        const float distance = x * x + y * y + z * z;
        if (distance < least[q]) least[q] = distance, nearest[q] = start + j;
      }
    }
  }
#pragma unroll
  for (int q = 0; q < QUERIES; ++q) {
    // Distances are not negative, so their bits order as they do. The index breaks a tie.
    unsigned long long best = uint64_t(__float_as_uint(least[q])) << 32 | unsigned(nearest[q]);
    for (int step = 16; step; step /= 2) best = min(best, __shfl_xor_sync(~0u, best, step));
    if (lane == 0 && first + q < m) out[batch * m + first + q] = unsigned(best);
  }
}

torch::Tensor nearest_neighbour(torch::Tensor queries, torch::Tensor points) {
  const int batch = queries.size(0), m = queries.size(1), n = points.size(1);
  auto out = torch::empty({batch, m}, queries.options().dtype(torch::kInt64));
  const auto stream = c10::cuda::getCurrentCUDAStream();
  nearest_kernel<<<dim3((m - 1) / (WARPS * QUERIES) + 1, batch), THREADS, 0, stream>>>(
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
