"""Expands the length of each edge of a molecular graph in Gaussian basis functions."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

num_edges = 65536
num_basis = 64
cutoff = 5.0


class Model(nn.Module):
    def __init__(self, num_basis: int, cutoff: float):
        super().__init__()
        self.register_buffer("centers", torch.linspace(0, cutoff, num_basis))
        self.gamma = 0.5 * (num_basis / cutoff) ** 2

    def forward(self, edges: torch.Tensor) -> torch.Tensor:
        """(E, 3) displacements to (E, num_basis)."""
        lengths = edges.square().sum(dim=-1, keepdim=True).sqrt()
        return torch.exp(-self.gamma * (lengths - self.centers).square())


def get_inputs():
    return [torch.randn(popcorn_pri.jitter_int(num_edges), 3)]


def get_init_inputs():
    return [num_basis, cutoff]


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A thread computes one output.
__global__ void basis_kernel(const float3* edges, const float* centers, float* out, int64_t count,
                             int basis, float gamma) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float3 e = edges[i / basis];
  const float gap = sqrtf(e.x * e.x + e.y * e.y + e.z * e.z) - centers[i % basis];
  out[i] = expf(-gamma * gap * gap);
}

torch::Tensor radial_basis(torch::Tensor edges, torch::Tensor centers, float gamma) {
  auto out = torch::empty({edges.size(0), centers.numel()}, edges.options());
  basis_kernel<<<(out.numel() + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      reinterpret_cast<const float3*>(edges.data_ptr<float>()), centers.data_ptr<float>(),
      out.data_ptr<float>(), out.numel(), centers.numel(), gamma);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="radial_basis",
    cpp_sources="""
torch::Tensor radial_basis(torch::Tensor edges, torch::Tensor centers, float gamma);
""",
    cuda_sources=CUDA,
    functions=["radial_basis"],
)


class ModelNew(Model):
    def forward(self, edges: torch.Tensor) -> torch.Tensor:
        return extension.radial_basis(edges.contiguous(), self.centers, self.gamma)
