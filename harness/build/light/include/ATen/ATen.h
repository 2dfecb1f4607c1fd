// Stands in for ATen's main header, by giving the light API its names and macros.
#pragma once

#include <light_standard.h>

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
#ifdef HARNESS_LIGHT_UTILITIES
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <unordered_map>
#endif
#ifdef HARNESS_LIGHT_HALF
#include <c10/util/BFloat16.h>  // These two are PyTorch's own, so device code is the same.
#include <c10/util/Half.h>
#endif

#include "../../api/check.h"
#include "../../api/dispatch.h"
#include "../../api/indexing.h"

namespace c10 {
using harness_light::Device, harness_light::DeviceIndex, harness_light::DeviceType;
using harness_light::ArrayRef, harness_light::MemoryFormat;
using harness_light::IntArrayRef, harness_light::Scalar, harness_light::ScalarType;
using harness_light::TensorOptions;
using std::nullopt, std::optional;

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(harness_light::TypeMeta type) { return type; }
inline TensorOptions device(Device device) { return device; }

constexpr auto kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
constexpr auto kByte = ScalarType::Byte, kChar = ScalarType::Char, kShort = ScalarType::Short,
               kInt = ScalarType::Int, kLong = ScalarType::Long, kHalf = ScalarType::Half,
               kFloat = ScalarType::Float, kDouble = ScalarType::Double, kBool = ScalarType::Bool,
               kBFloat16 = ScalarType::BFloat16;
namespace cuda {}
}  // namespace c10

namespace at {
using namespace c10;
using namespace harness_light::aten;
using harness_light::DefaultPtrTraits, harness_light::TensorAccessor;
using harness_light::PackedTensorAccessor32, harness_light::PackedTensorAccessor64;
#ifdef __CUDACC__
using harness_light::RestrictPtrTraits;
#endif
namespace indexing {
using harness_light::indexing::Ellipsis, harness_light::indexing::None;
using harness_light::indexing::Slice;
}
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

#define HARNESS_LIGHT_TEXT_OF(token) #token
#define HARNESS_LIGHT_LINE(line) HARNESS_LIGHT_TEXT_OF(line)
#define AT_ASSERTM(condition, ...)                                                           \
  do {                                                                                       \
    if (!(condition)) {                                                                      \
      ::harness_light::fail(__func__, __FILE__, __LINE__, "",                                \
                            #condition " INTERNAL ASSERT FAILED at " HARNESS_LIGHT_LINE(__FILE__) \
                            ":" HARNESS_LIGHT_LINE(__LINE__) ", please report a bug to PyTorch. ", \
                            __VA_ARGS__);                                                    \
    }                                                                                        \
  } while (false)
