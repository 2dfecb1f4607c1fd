// Stands in for ATen's main header, by giving the light API its names and macros.
#pragma once

// PyTorch's headers bring these in, and sources rely on it. The C headers also decide which
// overload a plain abs() or sqrt() calls.
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>

// These take longer to parse than all the rest, so they are for the sources that name them.
#ifdef HARNESS_LIGHT_TEXT
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#endif

#include "../../api/check.h"
#include "../../api/tensor.h"

namespace c10 {
using harness_light::Device, harness_light::DeviceIndex, harness_light::DeviceType;
using harness_light::MemoryFormat;
using harness_light::IntArrayRef, harness_light::Scalar, harness_light::ScalarType;
using harness_light::TensorOptions, harness_light::device, harness_light::dtype;
using std::nullopt, std::optional;

constexpr auto kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
constexpr auto kByte = ScalarType::Byte, kChar = ScalarType::Char, kShort = ScalarType::Short,
               kInt = ScalarType::Int, kLong = ScalarType::Long, kHalf = ScalarType::Half,
               kFloat = ScalarType::Float, kDouble = ScalarType::Double, kBool = ScalarType::Bool,
               kBFloat16 = ScalarType::BFloat16;
namespace cuda {}
}  // namespace c10

namespace at {
using namespace c10;
using harness_light::Tensor, harness_light::device_of, harness_light::matmul, harness_light::mm;
using harness_light::empty, harness_light::full, harness_light::ones, harness_light::zeros;
using harness_light::empty_like, harness_light::full_like;
using harness_light::ones_like, harness_light::zeros_like;
using harness_light::DefaultPtrTraits, harness_light::TensorAccessor;
using harness_light::PackedTensorAccessor32, harness_light::PackedTensorAccessor64;
#ifdef __CUDACC__
using harness_light::RestrictPtrTraits;
#endif
namespace cuda {
using namespace c10::cuda;
}
}  // namespace at

// Each macro is the same kind of statement as PyTorch's, so the same semicolons are legal.
#define TORCH_CHECK(condition, ...)                                                        \
  if (!(condition)) {                                                                      \
    ::harness_light::fail(__func__, __FILE__, __LINE__,                                    \
                          "Expected " #condition " to be true, but got false.  "           \
                          "(Could this error message be improved?  If so, "                \
                          "please report an enhancement request to PyTorch.)",             \
                          ##__VA_ARGS__);                                                  \
  }

#define AT_ERROR(...)                                                       \
  do {                                                                      \
    ::harness_light::fail(__func__, __FILE__, __LINE__, "", ##__VA_ARGS__); \
  } while (false)

#define HARNESS_LIGHT_CASE(tag, type, ...)  \
  case ::c10::ScalarType::tag: {            \
    using scalar_t [[maybe_unused]] = type; \
    return __VA_ARGS__();                   \
  }

#define AT_DISPATCH_FLOATING_TYPES(type, name, ...)                                \
  [&] {                                                                            \
    const ::c10::ScalarType harness_light_type = type;                             \
    constexpr const char* harness_light_name = name;                               \
    switch (harness_light_type) {                                                  \
      HARNESS_LIGHT_CASE(Double, double, __VA_ARGS__)                              \
      HARNESS_LIGHT_CASE(Float, float, __VA_ARGS__)                                \
      default:                                                                     \
        ::harness_light::fail_dispatch(harness_light_name, harness_light_type);    \
    }                                                                              \
  }()
