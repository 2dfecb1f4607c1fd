// The tensor API and its checks, forwarded to ATen.
#include <ATen/Functions.h>
#include <ATen/TensorOperators.h>
#include <torch/detail/TensorDataContainer.h>

#include <sstream>

#include "../api/check.h"
#include "../api/dispatch.h"
#include "bridge.h"

namespace harness_light {

Device::Device(DeviceType type, DeviceIndex index)
    : type_(type), index_(at::Device(at::DeviceType(type), index).index()) {}

TensorOptions TensorOptions::dtype(ScalarType type) const {
  TensorOptions result = *this;
  result.has_dtype_ = true;
  result.dtype_ = type;
  return result;
}

TensorOptions TensorOptions::device(Device device) const {
  TensorOptions result = *this;
  result.has_device_ = true;
  result.device_ = device;
  return result;
}

TensorOptions TensorOptions::memory_format(MemoryFormat format) const {
  TensorOptions result = *this;
  result.has_format_ = true;
  result.format_ = format;
  return result;
}

template <> const int64_t& IntArrayRef::front() const { return real(*this).front(); }
template <> const int64_t& IntArrayRef::back() const { return real(*this).back(); }
template <> std::vector<int64_t> IntArrayRef::vec() const { return real(*this).vec(); }
template <> bool IntArrayRef::equals(IntArrayRef other) const {
  return real(*this).equals(real(other));
}
template <> IntArrayRef IntArrayRef::slice(size_t first) const {
  return light(real(*this).slice(first));
}
template <> IntArrayRef IntArrayRef::slice(size_t first, size_t count) const {
  return light(real(*this).slice(first, count));
}

template <class Values> Tensor from_values(Values values, TensorOptions options) {
  return light(torch::detail::TensorDataContainer(real(values)).convert_to_tensor(real(options)));
}
#define VALUES(T)                                \
  template Tensor from_values(T, TensorOptions); \
  template Tensor from_values(ArrayRef<T>, TensorOptions);
VALUES(int) VALUES(long) VALUES(float) VALUES(double)

namespace aten {

Tensor::Tensor() { new (real_) at::Tensor(); }
Tensor::Tensor(const Tensor& other) { new (real_) at::Tensor(real(other)); }
Tensor::~Tensor() { std::destroy_at(&real(*this)); }
Tensor& Tensor::operator=(const Tensor& other) & {
  real(*this) = real(other);
  return *this;
}
Tensor& Tensor::operator=(const Tensor& other) && { return copy_(other); }
Tensor& Tensor::operator=(const Scalar& value) && { return fill_(value); }

#define SELF real(*this)
bool Tensor::defined() const { return SELF.defined(); }
int64_t Tensor::dim() const { return SELF.dim(); }
int64_t Tensor::numel() const { return SELF.numel(); }
int64_t Tensor::size(int64_t dimension) const { return SELF.size(dimension); }
int64_t Tensor::stride(int64_t dimension) const { return SELF.stride(dimension); }
int64_t Tensor::element_size() const { return SELF.element_size(); }
IntArrayRef Tensor::sizes() const { return light(SELF.sizes()); }
IntArrayRef Tensor::strides() const { return light(SELF.strides()); }
ScalarType Tensor::scalar_type() const { return light(SELF.scalar_type()); }
TypeMeta Tensor::dtype() const { return light(SELF.dtype()); }
Device Tensor::device() const { return light(SELF.device()); }
DeviceIndex Tensor::get_device() const { return SELF.get_device(); }
TensorOptions Tensor::options() const { return TensorOptions(dtype()).device(device()); }
bool Tensor::is_cuda() const { return SELF.is_cuda(); }
bool Tensor::is_cpu() const { return SELF.is_cpu(); }
bool Tensor::is_floating_point() const { return SELF.is_floating_point(); }
TypeProperties Tensor::type() const { return Bridge::properties(*this); }
bool Tensor::is_contiguous(MemoryFormat format) const { return SELF.is_contiguous(real(format)); }
void* Tensor::data_ptr() const { return SELF.data_ptr(); }

#define ELEMENT(T)                                                       \
  template <> T* Tensor::data_ptr<T>() const { return SELF.data_ptr<T>(); } \
  template <> T Tensor::item<T>() const { return SELF.item<T>(); }
ELEMENT(bool) ELEMENT(uint8_t) ELEMENT(int8_t) ELEMENT(int16_t)
ELEMENT(int32_t) ELEMENT(int64_t) ELEMENT(float) ELEMENT(double)
ELEMENT(at::Half) ELEMENT(at::BFloat16)

#include <light_definitions.h>

using Items = std::initializer_list<indexing::TensorIndex>;
Tensor Tensor::index(Items items) const { return light(SELF.index(real(items))); }
Tensor& Tensor::index_put_(Items items, const Tensor& values) {
  return same(SELF.index_put_(real(items), real(values)));
}
Tensor& Tensor::index_put_(Items items, const Scalar& value) {
  return same(SELF.index_put_(real(items), real(value)));
}

void Tensor::require_dimensions(size_t count) const {
  TORCH_CHECK(dim() == int64_t(count), "TensorAccessor expected ", count, " dims but tensor has ",
              dim());
}
void Tensor::require_32_bit_indices() const {
  TORCH_CHECK(numel() <= std::numeric_limits<int32_t>::max(),
              "numel needs to be smaller than int32_t max; otherwise, please use packed_accessor64");
}

std::optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor.device()) : std::nullopt;
}

#define BINARY(op)                                                                           \
  Tensor operator op(const Tensor& a, const Tensor& b) { return light(real(a) op real(b)); } \
  Tensor operator op(const Tensor& a, const Scalar& b) { return light(real(a) op real(b)); } \
  Tensor operator op(const Scalar& a, const Tensor& b) { return light(real(a) op real(b)); }
HARNESS_LIGHT_BINARY_OPERATORS(BINARY)

}  // namespace aten

#define STREAM (*static_cast<std::ostringstream*>(stream_))
Message::Message() : stream_(new std::ostringstream) {}
Message::~Message() { delete &STREAM; }

#define ADD(T, shown) void Message::add(T value) { STREAM << shown; }
ADD(const char*, value) ADD(const std::string&, value) ADD(double, value)
ADD(char, value) ADD(signed char, value) ADD(unsigned char, value)
ADD(int, value) ADD(unsigned, value) ADD(long, value) ADD(unsigned long, value) ADD(long long, value)
ADD(IntArrayRef, real(value)) ADD(ScalarType, real(value))
ADD(TypeMeta, real(value)) ADD(Device, real(value))

void Message::raise(const char* function, const char* file, unsigned line) const {
  c10::detail::torchCheckFail(function, file, line, STREAM.str());
}

void fail_dispatch(const char* name, ScalarType type) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, '"', name, "\" not implemented for '",
                              c10::toString(real(type)), "'");
}

}  // namespace harness_light
