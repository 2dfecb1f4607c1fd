// Converts between the light types and ATen's. Only the library sees both.
#pragma once

#include <ATen/core/Tensor.h>

#include "../api/tensor.h"

namespace harness_light {

static_assert(sizeof(Tensor) == sizeof(at::Tensor) && alignof(Tensor) == alignof(at::Tensor));
#define SAME(Enum, name) static_assert(int(Enum::name) == int(c10::Enum::name));
SAME(ScalarType, Byte) SAME(ScalarType, Char) SAME(ScalarType, Short) SAME(ScalarType, Int)
SAME(ScalarType, Long) SAME(ScalarType, Half) SAME(ScalarType, Float) SAME(ScalarType, Double)
SAME(ScalarType, Bool) SAME(ScalarType, BFloat16) SAME(DeviceType, CPU) SAME(DeviceType, CUDA)
SAME(MemoryFormat, Contiguous) SAME(MemoryFormat, ChannelsLast) SAME(MemoryFormat, ChannelsLast3d)
#undef SAME

struct Bridge {
  static at::Tensor& real(const Tensor& tensor) {
    return *std::launder(reinterpret_cast<at::Tensor*>(const_cast<unsigned char*>(tensor.real_)));
  }
  static at::ScalarType real(ScalarType type) { return at::ScalarType(type); }
  static caffe2::TypeMeta real(TypeMeta type) { return c10::scalarTypeToTypeMeta(real(type.type_)); }
  static at::MemoryFormat real(MemoryFormat format) { return at::MemoryFormat(format); }
  static at::Device real(Device device) { return {at::DeviceType(device.type()), device.index()}; }
  static at::IntArrayRef real(IntArrayRef items) { return {items.data(), items.size()}; }
  static at::Scalar real(const Scalar& value) {
    return value.is_real_ ? at::Scalar(value.real_) : at::Scalar(value.whole_);
  }
  static at::TensorOptions real(const TensorOptions& options) {
    at::TensorOptions result;
    if (options.has_dtype_) result = result.dtype(real(options.dtype_));
    if (options.has_device_) result = result.device(real(options.device_));
    return result;
  }

  static Tensor light(at::Tensor tensor) {
    Tensor result;
    real(result) = std::move(tensor);
    return result;
  }
  static ScalarType light(at::ScalarType type) { return ScalarType(type); }
  static TypeMeta light(caffe2::TypeMeta type) { return TypeMeta(light(type.toScalarType())); }
  static Device light(at::Device device) { return {DeviceType(device.type()), device.index()}; }
  static IntArrayRef light(at::IntArrayRef items) { return {items.data(), items.size()}; }
};

template <class T> decltype(auto) real(const T& value) { return Bridge::real(value); }
template <class T> auto light(T&& value) { return Bridge::light(std::forward<T>(value)); }

}  // namespace harness_light
