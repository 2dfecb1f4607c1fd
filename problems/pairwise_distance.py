"""The distance between every two points of a cloud, for a batch of clouds."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

batch_size = 8
num_atoms = 512


class Model(nn.Module):
    def forward(self, points: torch.Tensor) -> torch.Tensor:
        """(B, N, 3) to (B, N, N). The 1e-8 keeps the gradient finite on the diagonal."""
        offsets = points[:, :, None] - points[:, None]
        return (offsets.square().sum(dim=-1) + 1e-8).sqrt()


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(batch_size), popcorn_pri.jitter_int(num_atoms), 3)]


def get_init_inputs():
    return []


CUDA = """
#include <c10/cuda/CUDAStream.h>

constexpr int TILE = 16;

// A block computes a tile of one cloud's matrix, from the tile's points in shared memory.
__global__ void distance_kernel(const float3* points, float* out, int n) {
  __shared__ float3 row_points[TILE], column_points[TILE];
  const float3* cloud = points + int64_t(blockIdx.z) * n;
  const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  if (threadIdx.x == 0 && row < n) row_points[threadIdx.y] = cloud[row];
  if (threadIdx.y == 0 && column < n) column_points[threadIdx.x] = cloud[column];
  __syncthreads();
  if (row >= n || column >= n) return;
  const float3 a = row_points[threadIdx.y], b = column_points[threadIdx.x];
  const float x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
  out[(int64_t(blockIdx.z) * n + row) * n + column] = sqrtf(x * x + y * y + z * z + 1e-8f);
}

torch::Tensor pairwise_distance(torch::Tensor points) {
  const int batch = points.size(0), n = points.size(1), tiles = (n + TILE - 1) / TILE;
  auto out = torch::empty({batch, n, n}, points.options());
  const auto stream = c10::cuda::getCurrentCUDAStream();
  distance_kernel<<<dim3(tiles, tiles, batch), dim3(TILE, TILE), 0, stream>>>(
      reinterpret_cast<const float3*>(points.data_ptr<float>()), out.data_ptr<float>(), n);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="pairwise_distance",
    cpp_sources="torch::Tensor pairwise_distance(torch::Tensor points);",
    cuda_sources=CUDA,
    functions=["pairwise_distance"],
)


class ModelNew(nn.Module):
    def forward(self, points: torch.Tensor) -> torch.Tensor:
        return extension.pairwise_distance(points.contiguous())
