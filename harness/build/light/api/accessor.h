// Indexing by dimension. These are the only stand-ins that device code can use, so the packed one
// has the members of PyTorch's, in the same order.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define HARNESS_LIGHT_ANYWHERE __host__ __device__
#define HARNESS_LIGHT_ON_DEVICE __device__
#else
#define HARNESS_LIGHT_ANYWHERE
#define HARNESS_LIGHT_ON_DEVICE
#endif

namespace harness_light {

namespace aten {
class Tensor;
}

template <class T> struct DefaultPtrTraits { typedef T* PtrType; };
#ifdef __CUDACC__
template <class T> struct RestrictPtrTraits { typedef T* __restrict__ PtrType; };
#endif

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class TensorAccessor {
 public:
  HARNESS_LIGHT_ANYWHERE
  TensorAccessor(typename Traits<T>::PtrType data, const Index* sizes, const Index* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}
  HARNESS_LIGHT_ANYWHERE Index size(Index dimension) const { return sizes_[dimension]; }
  HARNESS_LIGHT_ANYWHERE Index stride(Index dimension) const { return strides_[dimension]; }

  HARNESS_LIGHT_ANYWHERE decltype(auto) operator[](Index i) {
    if constexpr (N == 1) return data_[strides_[0] * i];
    else return Row(data_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
  }
  HARNESS_LIGHT_ANYWHERE decltype(auto) operator[](Index i) const {
    if constexpr (N == 1) return static_cast<const T&>(data_[strides_[0] * i]);
    else return static_cast<const Row>(Row(data_ + strides_[0] * i, sizes_ + 1, strides_ + 1));
  }

 private:
  using Row = TensorAccessor<T, N - 1, Traits, Index>;
  typename Traits<T>::PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

template <class T, size_t N, template <class> class Traits, class Index>
class PackedAccessor {
 public:
  HARNESS_LIGHT_ANYWHERE Index size(Index dimension) const { return sizes_[dimension]; }
  HARNESS_LIGHT_ANYWHERE Index stride(Index dimension) const { return strides_[dimension]; }

  HARNESS_LIGHT_ON_DEVICE decltype(auto) operator[](Index i) {
    return Whole(data_, sizes_, strides_)[i];
  }
  HARNESS_LIGHT_ON_DEVICE decltype(auto) operator[](Index i) const {
    const Whole whole(data_, sizes_, strides_);
    return whole[i];
  }

 private:
  friend class aten::Tensor;
  using Whole = TensorAccessor<T, N, Traits, Index>;
  PackedAccessor(T* data, const int64_t* sizes, const int64_t* strides) : data_(data) {
    for (size_t i = 0; i < N; ++i) {
      sizes_[i] = sizes[i];
      strides_[i] = strides[i];
    }
  }
  typename Traits<T>::PtrType data_;
  Index sizes_[N];
  Index strides_[N];
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = PackedAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = PackedAccessor<T, N, Traits, int64_t>;

}  // namespace harness_light
