// The small value types of the tensor API. The library converts them to ATen's own.
//
// Everything under api/ offers a subset of PyTorch's overloads, with the same meaning. Leaving
// something out is always safe, because the stock build then takes over.
#pragma once

#include "arrays.h"

namespace harness_light {

struct Bridge;  // The library's way in to private members.

enum class ScalarType : int8_t {
  Byte = 0, Char = 1, Short = 2, Int = 3, Long = 4, Half = 5, Float = 6, Double = 7,
  Bool = 11, BFloat16 = 15,
};
enum class DeviceType : int8_t { CPU = 0, CUDA = 1 };
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
using DeviceIndex = int8_t;

class TypeMeta {
 public:
  friend bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend bool operator==(TypeMeta a, ScalarType b) { return a.type_ == b; }
  friend bool operator!=(TypeMeta a, ScalarType b) { return a.type_ != b; }
  ScalarType toScalarType() const { return type_; }

 private:
  friend Bridge;
  friend class TensorOptions;
  explicit TypeMeta(ScalarType type) : type_(type) {}
  ScalarType type_;
};

class Device {
 public:
  Device(DeviceType type, DeviceIndex index = -1);
  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  bool is_cuda() const { return type_ == DeviceType::CUDA; }
  bool is_cpu() const { return type_ == DeviceType::CPU; }
  bool operator==(const Device& other) const {
    return type_ == other.type_ && index_ == other.index_;
  }
  bool operator!=(const Device& other) const { return !(*this == other); }

 private:
  DeviceType type_;
  DeviceIndex index_;
};

class TensorOptions {
 public:
  TensorOptions() {}
  TensorOptions(ScalarType type) : has_dtype_(true), dtype_(type) {}
  TensorOptions(TypeMeta type) : TensorOptions(type.type_) {}
  TensorOptions(Device device) : has_device_(true), device_(device) {}
  TensorOptions(DeviceType type) : TensorOptions(Device(type)) {}
  TensorOptions(MemoryFormat format) : has_format_(true), format_(format) {}

  TensorOptions dtype(ScalarType type) const;
  TensorOptions dtype(TypeMeta type) const { return dtype(type.type_); }
  TensorOptions device(Device device) const;
  TensorOptions device(DeviceType type, DeviceIndex index) const {
    return device(Device(type, index));
  }
  TensorOptions memory_format(MemoryFormat format) const;

 private:
  friend Bridge;
  bool has_dtype_ = false;
  bool has_device_ = false;
  bool has_format_ = false;
  ScalarType dtype_ = ScalarType::Float;
  Device device_ = DeviceType::CPU;
  MemoryFormat format_ = MemoryFormat::Contiguous;
};

class Scalar {
 public:
  Scalar() {}
  Scalar(int value) : whole_(value) {}
  Scalar(unsigned value) : whole_(value) {}
  Scalar(long value) : whole_(value) {}
  Scalar(long long value) : whole_(value) {}
  Scalar(unsigned long value) : kind_(Kind::Unsigned), whole_(value) {}
  Scalar(double value) : kind_(Kind::Real), real_(value) {}
  template <class T, std::enable_if_t<std::is_same_v<T, bool>, bool> = true>
  Scalar(T value) : kind_(Kind::Bool), whole_(value) {}

 private:
  friend Bridge;
  enum class Kind { Signed, Unsigned, Real, Bool } kind_ = Kind::Signed;
  int64_t whole_ = 0;
  double real_ = 0;
};

// What the deprecated Tensor::type() returns.
class TypeProperties {
 public:
  bool is_cuda() const { return is_cuda_; }
  ScalarType scalarType() const { return type_; }

 private:
  friend Bridge;
  TypeProperties(bool is_cuda, ScalarType type) : is_cuda_(is_cuda), type_(type) {}
  bool is_cuda_;
  ScalarType type_;
};

}  // namespace harness_light
