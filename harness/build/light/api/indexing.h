// The items of `x.index({...})`: a number, a slice, a tensor, None or Ellipsis.
#pragma once

#include "tensor.h"

namespace harness_light::indexing {

constexpr std::nullopt_t None = std::nullopt;
constexpr struct EllipsisIndexType {} Ellipsis;

class Slice {
 public:
  Slice(std::optional<int64_t> start = None, std::optional<int64_t> stop = None,
        std::optional<int64_t> step = None)
      : start_(start), stop_(stop), step_(step) {}

 private:
  friend Bridge;
  std::optional<int64_t> start_, stop_, step_;
};

class TensorIndex {
 public:
  TensorIndex(std::nullopt_t) : kind_(Kind::None) {}
  TensorIndex(EllipsisIndexType) : kind_(Kind::Ellipsis) {}
  TensorIndex(int number) : kind_(Kind::Number), number_(number) {}
  TensorIndex(int64_t number) : kind_(Kind::Number), number_(number) {}
  TensorIndex(Slice slice) : kind_(Kind::Slice), slice_(slice) {}
  TensorIndex(Tensor tensor) : kind_(Kind::Tensor), tensor_(tensor) {}
  template <class T, class = std::enable_if_t<std::is_same_v<T, bool>>> TensorIndex(T) = delete;

 private:
  friend Bridge;
  enum class Kind { None, Ellipsis, Number, Slice, Tensor } kind_;
  int64_t number_ = 0;
  Slice slice_;
  Tensor tensor_;
};

}  // namespace harness_light::indexing
