// Views of arrays. They have the constructors of PyTorch's, so a call picks the same overload.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <vector>

namespace harness_light {

template <class T>
class ArrayRef {
 public:
  ArrayRef() {}
  ArrayRef(const T& only) : ArrayRef(&only, 1) {}
  ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  ArrayRef(const T* begin, const T* end) : data_(begin), size_(end - begin) {}
  ArrayRef(const std::initializer_list<T>& list) : ArrayRef(list.begin(), list.size()) {}
  template <size_t N> ArrayRef(const T (&items)[N]) : ArrayRef(items, N) {}
  template <class Container, class Data = decltype(std::declval<Container>().data()),
            class = std::enable_if_t<std::is_same_v<Data, T*> || std::is_same_v<Data, const T*>>>
  ArrayRef(const Container& items) : ArrayRef(items.data(), items.size()) {}

  // As in PyTorch, assigning a temporary would leave the view dangling.
  template <class U>
  std::enable_if_t<std::is_same_v<U, T>, ArrayRef>& operator=(U&&) = delete;
  template <class U>
  std::enable_if_t<std::is_same_v<U, T>, ArrayRef>& operator=(std::initializer_list<U>) = delete;

  const T* data() const { return data_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](size_t index) const { return data_[index]; }
  const T& front() const;
  const T& back() const;
  ArrayRef slice(size_t first) const;
  ArrayRef slice(size_t first, size_t count) const;
  std::vector<T> vec() const;
  bool equals(ArrayRef other) const;

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

// The library defines the members above for this element type alone.
using IntArrayRef = ArrayRef<int64_t>;

template <class T> bool operator==(ArrayRef<T> a, ArrayRef<T> b) { return a.equals(b); }
template <class T> bool operator!=(ArrayRef<T> a, ArrayRef<T> b) { return !a.equals(b); }
template <class T> bool operator==(ArrayRef<T> a, const std::vector<T>& b) { return a.equals(b); }
template <class T> bool operator!=(ArrayRef<T> a, const std::vector<T>& b) { return !a.equals(b); }

struct OptionalIntArrayRef {
  OptionalIntArrayRef() {}
  OptionalIntArrayRef(std::nullopt_t) {}
  OptionalIntArrayRef(const int64_t& only) : given(true), items(only) {}
  OptionalIntArrayRef(const std::initializer_list<int64_t>& list) : given(true), items(list) {}
  template <class U = IntArrayRef,
            std::enable_if_t<std::is_convertible_v<U&&, IntArrayRef> &&
                             !std::is_convertible_v<U&&, int64_t>, bool> = false>
  OptionalIntArrayRef(U&& value) : given(true), items(static_cast<U&&>(value)) {}

  bool given = false;
  IntArrayRef items;
};

}  // namespace harness_light
