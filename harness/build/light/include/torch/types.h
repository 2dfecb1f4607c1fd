// Stands in for the header that load_inline puts at the top of every CUDA source.
#pragma once

#include <ATen/ATen.h>

namespace torch {
using namespace at;
using Dtype = ScalarType;
constexpr auto kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong,
               kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr auto kI32 = kInt, kI64 = kLong, kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

// PyTorch has a namespace of this name, which hides at::cuda.
namespace cuda {}

template <class Values>
Tensor tensor(Values values, TensorOptions options = {}) {
  return harness_light::from_values(values, options);
}
template <class T>
Tensor tensor(std::initializer_list<T> values, TensorOptions options = {}) {
  return tensor(ArrayRef<T>(values), options);
}
template <class T>
Tensor tensor(const std::vector<T>& values, TensorOptions options = {}) {
  return tensor(ArrayRef<T>(values), options);
}
}  // namespace torch
