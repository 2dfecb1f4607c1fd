// Tensors: declarations only. library/ forwards each to ATen.
//
// The light_*.h files are written by operators.py, from the installed PyTorch's headers.
#pragma once

#include <string_view>
#include <tuple>

#include "accessor.h"
#include "values.h"

namespace harness_light {
#include <light_types.h>
namespace indexing {
class TensorIndex;
}
}  // namespace harness_light

// This stands for `at`, as the namespace around it does for `c10`. An unqualified call therefore
// finds ATen's functions through a tensor argument, and through no other.
namespace harness_light::aten {

using TensorList = ArrayRef<Tensor>;

class Tensor {
 public:
  Tensor();
  Tensor(const Tensor& other);
  ~Tensor();
  Tensor& operator=(const Tensor& other) &;
  // These write into the elements, as in `x[0] = y`.
  Tensor& operator=(const Tensor& other) &&;
  Tensor& operator=(const Scalar& value) &&;

#include <light_methods.h>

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
  bool is_floating_point() const;
  TypeProperties type() const;
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;

  // The library holds these for plain element types. Any other fails to load.
  void* data_ptr() const;
  template <class T> T* data_ptr() const;
  template <class T> T item() const;
  template <class T> const T* const_data_ptr() const { return data_ptr<T>(); }
  template <class T> T* mutable_data_ptr() const { return data_ptr<T>(); }

  Tensor index(std::initializer_list<indexing::TensorIndex> items) const;
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> items, const Tensor& values);
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> items, const Scalar& value);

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

#include <light_functions.h>

std::optional<Device> device_of(const Tensor& tensor);

#define HARNESS_LIGHT_BINARY_OPERATORS(X) X(+) X(-) X(*) X(/) X(<) X(<=) X(>) X(>=) X(==) X(!=)
#define HARNESS_LIGHT_DECLARE(op)                              \
  Tensor operator op(const Tensor& left, const Tensor& right); \
  Tensor operator op(const Tensor& left, const Scalar& right); \
  Tensor operator op(const Scalar& left, const Tensor& right);
HARNESS_LIGHT_BINARY_OPERATORS(HARNESS_LIGHT_DECLARE)
#undef HARNESS_LIGHT_DECLARE

}  // namespace harness_light::aten

namespace harness_light {

using aten::Tensor;

// For torch::tensor. The library holds it for int, long, float and double, and arrays of them.
template <class Values> Tensor from_values(Values values, TensorOptions options);

}  // namespace harness_light
