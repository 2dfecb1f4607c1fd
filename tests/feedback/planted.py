"""Right ways to double a large tensor, each slow for one reason. `WAY` chooses among them."""

import time

import torch
from torch.utils.cpp_extension import load_inline

WAY = "plain"

SOURCE = """
__global__ void plain(const float4* x, float4* out, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const float4 v = x[i];
    out[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
  }
}

// It has 32 registers for 64 values. No input is as large as 1e30.
__global__ void __launch_bounds__(1024, 2) spilling(const float* x, float* out, float never) {
  const int first = blockIdx.x * blockDim.x * 64 + threadIdx.x;
  float held[64], sum = 0;
#pragma unroll
  for (int k = 0; k < 64; ++k) sum += held[k] = ((volatile const float*)x)[first + k * blockDim.x];
#pragma unroll
  for (int k = 0; k < 64; ++k) out[first + k * blockDim.x] = sum > never ? 0 : 2 * held[k];
}

// A warp walks down a column, in global and in shared memory.
__global__ void by_columns(const float* x, float* out, int side) {
  __shared__ volatile float tile[256 * 32];
  const int i = blockIdx.x * blockDim.x + threadIdx.x, at = i % side * side + i / side;
  tile[threadIdx.x * 32] = x[at];
  out[at] = 2 * tile[threadIdx.x * 32];
}

__global__ void faulting(const float* x, float* out) {
  out[threadIdx.x + (1LL << 40)] = x[0];
}

__global__ void naive_square(const float* x, float* out, int side) {
  const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += x[row * side + k] * x[k * side + column];
  out[row * side + column] = sum;
}

torch::Tensor run(torch::Tensor input, std::string way) {
  auto output = torch::empty_like(input);
  const float* x = input.data_ptr<float>();
  float* out = output.data_ptr<float>();
  const int count = input.numel(), side = input.size(0);
  auto part = [&](int first, int length, int blocks, int threads) {
    plain<<<blocks, threads>>>((const float4*)x + first, (float4*)out + first, length);
  };
  if (way == "spills") spilling<<<count / 64 / 1024, 1024>>>(x, out, 1e30f);
  else if (way == "by_columns") by_columns<<<count / 256, 256>>>(x, out, side);
  else if (way == "faulting") faulting<<<1, 32>>>(x, out);
  else if (way == "square") naive_square<<<dim3(side / 256, side), 256>>>(x, out, side);
  else if (way == "few_blocks") part(0, count / 4, 4, 256);
  else if (way == "small_blocks") part(0, count / 4, 4096, 8);
  else if (way == "launches") for (int i = 0; i < count / 4; i += 8192) part(i, 8192, 32, 256);
  else for (int i = 0; i < (way == "again" ? 4 : 1); ++i) part(0, count / 4, count / 1024, 256);
  return output;
}
"""

DECLARATION = "torch::Tensor run(torch::Tensor, std::string);"
planted = load_inline("planted", DECLARATION, SOURCE, functions=["run"])


class ModelNew(torch.nn.Module):
    def forward(self, x):
        if WAY == "idle":
            time.sleep(0.003)
        out = planted.run(x, WAY)
        return out.neg().neg().neg().neg() if WAY == "pytorch_time" else out
