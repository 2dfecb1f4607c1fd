"""Lennard-Jones forces with a warp for each atom.

A thread for each atom leaves most of the card idle, and each thread with a long serial loop. Here
32 lanes share an atom's neighbours, which a block stages in shared memory once for its eight
atoms. The reciprocal is the hardware's own, and a block adds to the energy only once.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <c10/cuda/CUDAStream.h>

constexpr int WARPS = 8, THREADS = 32 * WARPS, TILE = 1024;

__device__ float warp_sum(float value) {
  for (int step = 16; step; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

__global__ void __launch_bounds__(THREADS) force_kernel(
    const float3* __restrict__ positions, float* energy, float3* __restrict__ forces, int n) {
  __shared__ float3 tile[TILE];
  __shared__ float energies[WARPS];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, i = blockIdx.x * WARPS + warp;
  const float3* cluster = positions + int64_t(blockIdx.y) * n;
  const float3 own = cluster[min(i, n - 1)];
  float3 force = {0, 0, 0};
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    const int count = min(TILE, n - start);
    __syncthreads();
#pragma unroll
    for (int j = threadIdx.x; j < TILE; j += THREADS) {
      if (j < count) tile[j] = cluster[start + j];
    }
    __syncthreads();
#pragma unroll 4
    for (int j = lane; j < count; j += 32) {
      const float x = own.x - tile[j].x, y = own.y - tile[j].y, z = own.z - tile[j].z;
      const float inverse2 = start + j == i ? 0 : __fdividef(1, x * x + y * y + z * z);
      const float inverse6 = inverse2 * inverse2 * inverse2;
      const float push = inverse6 * (2 * inverse6 - 1) * inverse2;
      sum += inverse6 * (inverse6 - 1);
      force = {force.x + push * x, force.y + push * y, force.z + push * z};
    }
  }
  force = {24 * warp_sum(force.x), 24 * warp_sum(force.y), 24 * warp_sum(force.z)};
  sum = warp_sum(sum);
  if (lane == 0) {
    if (i < n) forces[int64_t(blockIdx.y) * n + i] = force;
    energies[warp] = i < n ? 2 * sum : 0;
  }
  __syncthreads();
  if (warp == 0) {
    sum = warp_sum(lane < WARPS ? energies[lane] : 0);
    if (lane == 0) atomicAdd(energy + blockIdx.y, sum);
  }
}

std::tuple<torch::Tensor, torch::Tensor> lennard_jones(torch::Tensor positions) {
  const int batch = positions.size(0), n = positions.size(1);
  auto energy = torch::zeros({batch}, positions.options());
  auto forces = torch::empty_like(positions);
  const auto stream = c10::cuda::getCurrentCUDAStream();
  force_kernel<<<dim3((n + WARPS - 1) / WARPS, batch), THREADS, 0, stream>>>(
      reinterpret_cast<const float3*>(positions.data_ptr<float>()), energy.data_ptr<float>(),
      reinterpret_cast<float3*>(forces.data_ptr<float>()), n);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return {energy, forces};
}
"""

extension = load_inline(
    name="lennard_jones",
    cpp_sources="""
std::tuple<torch::Tensor, torch::Tensor> lennard_jones(torch::Tensor positions);
""",
    cuda_sources=CUDA,
    functions=["lennard_jones"],
)


class ModelNew(nn.Module):
    def forward(self, positions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return extension.lennard_jones(positions.contiguous())
