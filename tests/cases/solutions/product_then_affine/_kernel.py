"""A small kernel for whichever device there is."""

import torch
from torch.utils.cpp_extension import load_inline

HOST = """
torch::Tensor affine(torch::Tensor x) {
  auto out = torch::empty_like(x);
  const float* from = x.data_ptr<float>();
  float* to = out.data_ptr<float>();
  for (int64_t i = 0, count = x.numel(); i < count; ++i) to[i] = 2 * from[i] + 1;
  return out;
}
"""
DEVICE = """
__global__ void kernel(const float* x, float* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 2 * x[i] + 1;
}
torch::Tensor affine(torch::Tensor x) {
  auto out = torch::empty_like(x);
  kernel<<<x.numel() / 256 + 1, 256>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
  return out;
}
"""
on_gpu = ("torch::Tensor affine(torch::Tensor);", DEVICE)
sources = on_gpu if torch.cuda.is_available() else (HOST,)
affine = load_inline("small", *sources, functions="affine").affine
