// The small value types of the tensor API. The library converts them to ATen's own.
//
// Everything under api/ offers a subset of PyTorch's overloads, with the same meaning. Leaving
// something out is always safe, because the stock build then takes over.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace harness_light {

struct Bridge;  // The library's way in to private members.

enum class ScalarType : int8_t {
  Byte = 0, Char = 1, Short = 2, Int = 3, Long = 4, Half = 5, Float = 6, Double = 7,
  Bool = 11, BFloat16 = 15,
};
enum class DeviceType : int8_t { CPU = 0, CUDA = 1 };
enum class MemoryFormat : int8_t { Contiguous = 0, ChannelsLast = 2, ChannelsLast3d = 3 };
using DeviceIndex = int8_t;

class TypeMeta {
 public:
  friend bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend bool operator==(TypeMeta a, ScalarType b) { return a.type_ == b; }
  friend bool operator!=(TypeMeta a, ScalarType b) { return a.type_ != b; }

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

  TensorOptions dtype(ScalarType type) const;
  TensorOptions dtype(TypeMeta type) const { return dtype(type.type_); }
  TensorOptions device(Device device) const;
  TensorOptions device(DeviceType type, DeviceIndex index) const {
    return device(Device(type, index));
  }

 private:
  friend Bridge;
  bool has_dtype_ = false;
  bool has_device_ = false;
  ScalarType dtype_ = ScalarType::Float;
  Device device_ = DeviceType::CPU;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(TypeMeta type) { return type; }
inline TensorOptions device(Device device) { return device; }

class IntArrayRef {
 public:
  IntArrayRef() {}
  IntArrayRef(const int64_t& only) : IntArrayRef(&only, 1) {}
  IntArrayRef(const int64_t* data, size_t size) : data_(data), size_(size) {}
  IntArrayRef(const std::initializer_list<int64_t>& list) : IntArrayRef(list.begin(), list.size()) {}
  template <class Allocator>
  IntArrayRef(const std::vector<int64_t, Allocator>& items)
      : IntArrayRef(items.data(), items.size()) {}

  const int64_t* data() const { return data_; }
  const int64_t* begin() const { return data_; }
  const int64_t* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  const int64_t& operator[](size_t index) const { return data_[index]; }
  const int64_t& back() const;
  std::vector<int64_t> vec() const;
  bool equals(IntArrayRef other) const;
  friend bool operator==(IntArrayRef a, IntArrayRef b) { return a.equals(b); }
  friend bool operator!=(IntArrayRef a, IntArrayRef b) { return !a.equals(b); }

 private:
  const int64_t* data_ = nullptr;
  size_t size_ = 0;
};

class Scalar {
 public:
  Scalar(int value) : whole_(value) {}
  Scalar(long value) : whole_(value) {}
  Scalar(double value) : is_real_(true), real_(value) {}
  Scalar(bool) = delete;

 private:
  friend Bridge;
  bool is_real_ = false;
  int64_t whole_ = 0;
  double real_ = 0;
};

}  // namespace harness_light
