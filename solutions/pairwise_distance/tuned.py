"""Pairwise distances at the speed of filling the output.

The input is tiny and the output is not, so all that matters is to keep stores flowing. A thread
holds four columns' points in registers and reuses them down several rows, with one 16-byte store
for each row. There is no shared memory and no barrier, and the root is the hardware's own
approximation, which is one instruction and good to the last bit or two.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <c10/cuda/CUDAStream.h>

constexpr int THREADS = 128, ROWS = 4;

__device__ float distance(float3 a, float3 b) {
  const float x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
  float root;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x * x + y * y + z * z + 1e-8f));
  return root;
}

// WIDE needs rows that start on 16 bytes. Otherwise a thread's columns lie a block apart, so that
// a warp's narrow stores are still contiguous.
template <bool WIDE>
__global__ void __launch_bounds__(THREADS) distance_kernel(
    const float3* __restrict__ points, float* __restrict__ out, int n, unsigned across,
    unsigned down) {
  const unsigned strip = blockIdx.x / across;
  const int64_t cloud = int64_t(strip / down) * n;
  const int top = strip % down * ROWS, step = WIDE ? 1 : THREADS;
  const int left = blockIdx.x % across * THREADS * 4 + threadIdx.x * (WIDE ? 4 : 1);
  if (left >= n) return;
  float3 columns[4], rows[ROWS];
#pragma unroll
  for (int c = 0; c < 4; ++c) columns[c] = points[cloud + min(left + c * step, n - 1)];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) rows[r] = points[cloud + min(top + r, n - 1)];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    float d[4];
#pragma unroll
    for (int c = 0; c < 4; ++c) d[c] = distance(rows[r], columns[c]);
    float* target = out + (cloud + top + r) * n + left;
    if (WIDE && top + r < n) *reinterpret_cast<float4*>(target) = {d[0], d[1], d[2], d[3]};
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (!WIDE && top + r < n && left + c * step < n) target[c * step] = d[c];
    }
  }
}

torch::Tensor pairwise_distance(torch::Tensor points) {
  const int64_t batch = points.size(0), n = points.size(1);
  auto out = torch::empty({batch, n, n}, points.options());
  if (out.numel() == 0) return out;
  const int64_t across = (n + THREADS * 4 - 1) / (THREADS * 4), down = (n + ROWS - 1) / ROWS;
  TORCH_CHECK(batch * down * across <= INT_MAX, "too many points for one launch");
  const auto kernel = n % 4 == 0 ? distance_kernel<true> : distance_kernel<false>;
  kernel<<<batch * down * across, THREADS, 0, c10::cuda::getCurrentCUDAStream()>>>(
      reinterpret_cast<const float3*>(points.data_ptr<float>()), out.data_ptr<float>(), n, across,
      down);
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
