"""A radial basis expansion at the speed of filling the output.

A thread keeps four centres in registers and applies them to several edges, whose loads are all in
flight at once. So one root serves four outputs, no index is divided, and each store is 16 bytes.
The root and the exponential, in base 2, are one hardware instruction each.
torch.compile reaches the same limit here, so the two tie.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <c10/cuda/CUDAStream.h>

constexpr int THREADS = 128, EDGES = 4;

template <int WIDTH> struct alignas(4 * WIDTH) Floats { float at[WIDTH]; };

// threadIdx.x runs along the basis, WIDTH functions at a time, and threadIdx.y along the edges.
template <int WIDTH>
__global__ void __launch_bounds__(THREADS) basis_kernel(
    const float3* __restrict__ edges, const float* __restrict__ centers, float* __restrict__ out,
    int64_t count, int basis, float slope) {
  const int64_t first = int64_t(blockIdx.x) * blockDim.y * EDGES + threadIdx.y;
  float3 loaded[EDGES];
#pragma unroll
  for (int e = 0; e < EDGES; ++e) loaded[e] = edges[min(first + e * blockDim.y, count - 1)];
  for (int k = threadIdx.x * WIDTH; k < basis; k += blockDim.x * WIDTH) {
    const auto center = *reinterpret_cast<const Floats<WIDTH>*>(centers + k);
#pragma unroll
    for (int e = 0; e < EDGES; ++e) {
      const float3 v = loaded[e];
      float length;
      asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(length) : "f"(v.x * v.x + v.y * v.y + v.z * v.z));
      Floats<WIDTH> result;
#pragma unroll
      for (int w = 0; w < WIDTH; ++w) {
        const float gap = length - center.at[w];
        asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result.at[w]) : "f"(slope * gap * gap));
      }
      const int64_t edge = first + e * blockDim.y;
      if (edge < count) *reinterpret_cast<Floats<WIDTH>*>(out + edge * basis + k) = result;
    }
  }
}

torch::Tensor radial_basis(torch::Tensor edges, torch::Tensor centers, float gamma) {
  const int64_t count = edges.size(0);
  const int basis = centers.numel(), width = basis % 4 == 0 ? 4 : 1;
  auto out = torch::empty({count, basis}, edges.options());
  if (out.numel() == 0) return out;
  const int across = std::min(basis / width, THREADS), down = THREADS / across;
  const int64_t blocks = (count + down * EDGES - 1) / (down * EDGES);
  const auto kernel = width == 4 ? basis_kernel<4> : basis_kernel<1>;
  kernel<<<blocks, dim3(across, down), 0, c10::cuda::getCurrentCUDAStream()>>>(
      reinterpret_cast<const float3*>(edges.data_ptr<float>()), centers.data_ptr<float>(),
      out.data_ptr<float>(), count, basis, -gamma * float(M_LOG2E));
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


class ModelNew(nn.Module):
    def __init__(self, num_basis: int, cutoff: float):
        super().__init__()
        self.register_buffer("centers", torch.linspace(0, cutoff, num_basis))
        self.gamma = 0.5 * (num_basis / cutoff) ** 2

    def forward(self, edges: torch.Tensor) -> torch.Tensor:
        return extension.radial_basis(edges.contiguous(), self.centers, self.gamma)
