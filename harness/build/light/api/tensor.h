// Tensors and their factories: declarations only. library/tensor.cpp forwards each to ATen.
#pragma once

#include <optional>

#include "accessor.h"
#include "values.h"

namespace harness_light {

// To some PyTorch releases {0, 1} could also be a list of names, at a null pointer, and a call with
// it is ambiguous. This makes it so here.
struct DimensionNames {
  DimensionNames(const DimensionNames*, size_t);
};

class Tensor {
 public:
  Tensor();
  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other) &;
  ~Tensor();

  bool defined() const;
  int64_t dim() const;
  int64_t ndimension() const { return dim(); }
  int64_t numel() const;
  int64_t size(int64_t dimension) const;
  int64_t stride(int64_t dimension) const;
  int64_t element_size() const;
  IntArrayRef sizes() const;
  IntArrayRef strides() const;
  ScalarType scalar_type() const;
  TypeMeta dtype() const;
  Device device() const;
  DeviceIndex get_device() const;
  TensorOptions options() const;
  bool is_cuda() const;
  bool is_cpu() const;
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;

  // The library holds these for plain element types. Any other fails to load.
  void* data_ptr() const;
  template <class T> T* data_ptr() const;
  template <class T> T item() const;
  template <class T> const T* const_data_ptr() const { return data_ptr<T>(); }
  template <class T> T* mutable_data_ptr() const { return data_ptr<T>(); }

  Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;
  Tensor clone() const;
  Tensor cpu() const;
  Tensor cuda() const;
  Tensor to(ScalarType type) const;
  Tensor to(Device device) const;
  Tensor view(IntArrayRef shape) const;
  Tensor view_as(const Tensor& other) const;
  Tensor reshape(IntArrayRef shape) const;
  Tensor expand(IntArrayRef shape) const;
  Tensor permute(IntArrayRef order) const;
  Tensor t() const;
  Tensor transpose(int64_t first, int64_t second) const;
  Tensor select(int64_t dimension, int64_t index) const;
  Tensor flatten(int64_t first = 0, int64_t last = -1) const;
  Tensor squeeze() const;
  Tensor squeeze(int64_t dimension) const;
  Tensor unsqueeze(int64_t dimension) const;
  Tensor sum() const;
  Tensor sum(IntArrayRef dimensions, bool keep = false) const;
  Tensor sum(DimensionNames, bool = false) const = delete;
  Tensor mean() const;
  Tensor mean(IntArrayRef dimensions, bool keep = false) const;
  Tensor mean(DimensionNames, bool = false) const = delete;
  Tensor& zero_() const;
  Tensor& fill_(const Scalar& value) const;
  Tensor& copy_(const Tensor& source) const;

  template <class T, size_t N>
  TensorAccessor<T, N> accessor() const& {
    static_assert(N > 0);
    require_dimensions(N);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor64<T, N, Traits> packed_accessor64() const& {
    require_dimensions(N);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor32<T, N, Traits> packed_accessor32() const& {
    require_32_bit_indices();
    require_dimensions(N);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t N> void accessor() && = delete;
  template <class T, size_t N, template <class> class = DefaultPtrTraits>
  void packed_accessor64() && = delete;
  template <class T, size_t N, template <class> class = DefaultPtrTraits>
  void packed_accessor32() && = delete;

 private:
  friend Bridge;
  void require_dimensions(size_t count) const;
  void require_32_bit_indices() const;
  alignas(void*) unsigned char real_[sizeof(void*)];  // An at::Tensor lives here.
};

Tensor empty(IntArrayRef shape, TensorOptions options = {});
Tensor zeros(IntArrayRef shape, TensorOptions options = {});
Tensor ones(IntArrayRef shape, TensorOptions options = {});
Tensor full(IntArrayRef shape, const Scalar& value, TensorOptions options = {});
Tensor empty_like(const Tensor& model, TensorOptions options = {});
Tensor zeros_like(const Tensor& model, TensorOptions options = {});
Tensor ones_like(const Tensor& model, TensorOptions options = {});
Tensor full_like(const Tensor& model, const Scalar& value, TensorOptions options = {});
Tensor matmul(const Tensor& left, const Tensor& right);
Tensor mm(const Tensor& left, const Tensor& right);
std::optional<Device> device_of(const Tensor& tensor);

#define HARNESS_LIGHT_ARITHMETIC(op)                           \
  Tensor operator op(const Tensor& left, const Tensor& right); \
  Tensor operator op(const Tensor& left, const Scalar& right); \
  Tensor operator op(const Scalar& left, const Tensor& right);
HARNESS_LIGHT_ARITHMETIC(+)
HARNESS_LIGHT_ARITHMETIC(-)
HARNESS_LIGHT_ARITHMETIC(*)
HARNESS_LIGHT_ARITHMETIC(/)
#undef HARNESS_LIGHT_ARITHMETIC

}  // namespace harness_light
