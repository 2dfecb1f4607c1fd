"""The Lennard-Jones energy of each cluster of atoms, and the force on each atom."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

batch_size = 8
num_atoms = 512


class Model(nn.Module):
    def forward(self, positions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(B, N, 3) to energies (B,) and forces (B, N, 3), with sigma and epsilon both 1."""
        offsets = positions[:, :, None] - positions[:, None]
        itself = torch.eye(positions.shape[1], dtype=torch.bool, device=positions.device)
        inverse2 = offsets.square().sum(dim=-1).masked_fill(itself, torch.inf).reciprocal()
        inverse6 = inverse2**3
        energy = 2 * (inverse6 * (inverse6 - 1)).sum(dim=(1, 2))
        push = 24 * inverse6 * (2 * inverse6 - 1) * inverse2
        return energy, (push[..., None] * offsets).sum(dim=2)


def get_inputs():
    """A shaken cubic lattice. Atoms placed at random would overlap, with boundless forces."""
    batch, count = popcorn_pri.jitter_int(batch_size), popcorn_pri.jitter_int(num_atoms)
    side = int(count ** (1 / 3)) + 1
    axis = 1.15 * (torch.arange(side) - side / 2)
    return [torch.cartesian_prod(axis, axis, axis)[:count] + 0.05 * torch.randn(batch, count, 3)]


def get_init_inputs():
    return []


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A thread sums over the neighbours of one atom. Each pair is seen twice, and counts half.
__global__ void force_kernel(const float3* positions, float* energy, float3* forces, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float3* cluster = positions + int64_t(blockIdx.y) * n;
  const float3 own = cluster[i];
  float3 force = {0, 0, 0};
  float sum = 0;
  for (int j = 0; j < n; ++j) {
    if (j == i) continue;
    const float x = own.x - cluster[j].x, y = own.y - cluster[j].y, z = own.z - cluster[j].z;
    const float inverse2 = 1 / (x * x + y * y + z * z), inverse6 = inverse2 * inverse2 * inverse2;
    const float push = 24 * inverse6 * (2 * inverse6 - 1) * inverse2;
    sum += 2 * inverse6 * (inverse6 - 1);
    force = {force.x + push * x, force.y + push * y, force.z + push * z};
  }
  forces[int64_t(blockIdx.y) * n + i] = force;
  atomicAdd(energy + blockIdx.y, sum);
}

std::tuple<torch::Tensor, torch::Tensor> lennard_jones(torch::Tensor positions) {
  const int batch = positions.size(0), n = positions.size(1);
  auto energy = torch::zeros({batch}, positions.options());
  auto forces = torch::empty_like(positions);
  const auto stream = c10::cuda::getCurrentCUDAStream();
  force_kernel<<<dim3((n + 63) / 64, batch), 64, 0, stream>>>(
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
