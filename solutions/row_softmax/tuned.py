"""A row softmax at the speed of a copy.

A block holds a row in registers, so the row is read once, with all its loads in flight together.
Each warp takes exponentials against its own largest value, and the warps' sums are rescaled to a
common one afterwards. That needs one barrier where the usual two passes need two.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <c10/cuda/CUDAStream.h>

constexpr int VALUES = 16;  // For each thread.

template <int WIDTH> struct alignas(4 * WIDTH) Floats { float at[WIDTH]; };

__device__ float warp_max(float value) {
  for (int step = 16; step; step /= 2) value = fmaxf(value, __shfl_xor_sync(~0u, value, step));
  return value;
}

__device__ float warp_sum(float value) {
  for (int step = 16; step; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

template <int WIDTH>
__global__ void __launch_bounds__(1024) softmax_kernel(
    const float* __restrict__ x, float* __restrict__ out, int width) {
  __shared__ float tops[32], sums[32];
  const int64_t row = int64_t(blockIdx.x) * width;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = blockDim.x / 32;
  Floats<WIDTH> held[VALUES / WIDTH];
#pragma unroll
  for (int k = 0; k < VALUES / WIDTH; ++k) {
    const int i = (k * blockDim.x + threadIdx.x) * WIDTH;
#pragma unroll
    for (int w = 0; w < WIDTH; ++w) held[k].at[w] = -INFINITY;
    if (i < width) held[k] = *reinterpret_cast<const Floats<WIDTH>*>(x + row + i);
  }
  float top = -FLT_MAX, sum = 0;
#pragma unroll
  for (int v = 0; v < VALUES; ++v) top = fmaxf(top, held[v / WIDTH].at[v % WIDTH]);
  top = warp_max(top);
#pragma unroll
  for (int v = 0; v < VALUES; ++v) {
    float& value = held[v / WIDTH].at[v % WIDTH];
    sum += value = __expf(value - top);
  }
  sum = warp_sum(sum);
  if (lane == 0) tops[warp] = top, sums[warp] = sum;
  __syncthreads();
  const float other = lane < warps ? tops[lane] : -FLT_MAX, common = warp_max(other);
  const float total = warp_sum(lane < warps ? sums[lane] * __expf(other - common) : 0);
  const float scale = __expf(top - common) / total;
#pragma unroll
  for (int k = 0; k < VALUES / WIDTH; ++k) {
    const int i = (k * blockDim.x + threadIdx.x) * WIDTH;
#pragma unroll
    for (int w = 0; w < WIDTH; ++w) held[k].at[w] *= scale;
    if (i < width) *reinterpret_cast<Floats<WIDTH>*>(out + row + i) = held[k];
  }
}

torch::Tensor row_softmax(torch::Tensor x) {
  const int64_t width = x.size(1), warps = (width + 32 * VALUES - 1) / (32 * VALUES);
  TORCH_CHECK(warps <= 32, "a row must fit one block: at most ", 1024 * VALUES, " columns");
  auto out = torch::empty_like(x);
  if (out.numel() == 0) return out;
  const bool wide = width % 4 == 0 && reinterpret_cast<uintptr_t>(x.data_ptr()) % 16 == 0;
  const auto kernel = wide ? softmax_kernel<4> : softmax_kernel<1>;
  kernel<<<x.size(0), 32 * warps, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), out.data_ptr<float>(), width);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="row_softmax",
    cpp_sources="torch::Tensor row_softmax(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["row_softmax"],
)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.row_softmax(x.contiguous())
