"""Running totals at the speed of a copy.

A block takes 4,096 values of a row at once, so all their loads are in flight together, 16 bytes
each. Threads sum their own four, warps scan by shuffles, and only the warps' totals pass through
shared memory: there is one barrier between the loads and the stores.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <c10/cuda/CUDAStream.h>

constexpr int WARPS = 8, LOADS = 4, WARP_SPAN = 32 * 4 * LOADS;

// WIDE needs rows that start on 16 bytes. Values past the end of the row read as zero.
template <bool WIDE>
__device__ float4 load(const float* row, int i, int width) {
  if (WIDE) return i < width ? *reinterpret_cast<const float4*>(row + i) : float4{0, 0, 0, 0};
  const auto at = [&](int k) { return i + k < width ? row[i + k] : 0.0f; };
  return {at(0), at(1), at(2), at(3)};
}

template <bool WIDE>
__device__ void store(float* row, int i, int width, float4 v) {
  if (i >= width) return;
  if (WIDE) {
    *reinterpret_cast<float4*>(row + i) = v;
    return;
  }
  row[i] = v.x;
  if (i + 1 < width) row[i + 1] = v.y;
  if (i + 2 < width) row[i + 2] = v.z;
  if (i + 3 < width) row[i + 3] = v.w;
}

template <bool WIDE>
__global__ void __launch_bounds__(32 * WARPS) scan_kernel(
    const float* __restrict__ x, float* __restrict__ out, int width) {
  __shared__ float totals[2][WARPS];  // Two sets, so that one step need not wait for the last.
  const int64_t row = int64_t(blockIdx.x) * width;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  float carried = 0;
  for (int start = 0, set = 0; start < width; start += WARPS * WARP_SPAN, set ^= 1) {
    const int first = start + warp * WARP_SPAN + lane * 4;
    float4 v[LOADS];
#pragma unroll
    for (int k = 0; k < LOADS; ++k) v[k] = load<WIDE>(x + row, first + k * 128, width);
    float total = 0;
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      v[k].y += v[k].x, v[k].z += v[k].y, v[k].w += v[k].z;
      float sum = v[k].w;
#pragma unroll
      for (int step = 1; step < 32; step *= 2) {
        const float earlier = __shfl_up_sync(~0u, sum, step);
        if (lane >= step) sum += earlier;
      }
      const float before = total + (sum - v[k].w);
      v[k] = {v[k].x + before, v[k].y + before, v[k].z + before, v[k].w + before};
      total += __shfl_sync(~0u, sum, 31);
    }
    if (lane == 0) totals[set][warp] = total;
    __syncthreads();
    float base = 0;
#pragma unroll
    for (int w = 0; w < WARPS; ++w) {
      if (w == warp) base = carried;
      carried += totals[set][w];
    }
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      const float4 sums = {v[k].x + base, v[k].y + base, v[k].z + base, v[k].w + base};
      store<WIDE>(out + row, first + k * 128, width, sums);
    }
  }
}

torch::Tensor prefix_sum(torch::Tensor x) {
  auto out = torch::empty_like(x);
  if (out.numel() == 0) return out;
  const bool wide = x.size(1) % 4 == 0 && reinterpret_cast<uintptr_t>(x.data_ptr()) % 16 == 0;
  const auto kernel = wide ? scan_kernel<true> : scan_kernel<false>;
  kernel<<<x.size(0), 32 * WARPS, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), out.data_ptr<float>(), x.size(1));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="prefix_sum",
    cpp_sources="torch::Tensor prefix_sum(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["prefix_sum"],
)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.prefix_sum(x.contiguous())
