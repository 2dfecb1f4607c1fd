// The tensor API and its checks, forwarded to ATen.
#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/full.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <sstream>

#include "../api/check.h"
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

const int64_t& IntArrayRef::back() const { return real(*this).back(); }
std::vector<int64_t> IntArrayRef::vec() const { return real(*this).vec(); }
bool IntArrayRef::equals(IntArrayRef other) const { return real(*this).equals(real(other)); }

Tensor::Tensor() { new (real_) at::Tensor(); }
Tensor::Tensor(const Tensor& other) { new (real_) at::Tensor(real(other)); }
Tensor::~Tensor() { std::destroy_at(&real(*this)); }
Tensor& Tensor::operator=(const Tensor& other) & {
  real(*this) = real(other);
  return *this;
}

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
bool Tensor::is_contiguous(MemoryFormat format) const { return SELF.is_contiguous(real(format)); }
void* Tensor::data_ptr() const { return SELF.data_ptr(); }

#define ELEMENT(T)                                                       \
  template <> T* Tensor::data_ptr<T>() const { return SELF.data_ptr<T>(); } \
  template <> T Tensor::item<T>() const { return SELF.item<T>(); }
ELEMENT(bool) ELEMENT(uint8_t) ELEMENT(int8_t) ELEMENT(int16_t)
ELEMENT(int32_t) ELEMENT(int64_t) ELEMENT(float) ELEMENT(double)

Tensor Tensor::contiguous(MemoryFormat format) const { return light(SELF.contiguous(real(format))); }
Tensor Tensor::clone() const { return light(SELF.clone()); }
Tensor Tensor::cpu() const { return light(SELF.cpu()); }
Tensor Tensor::cuda() const { return light(SELF.cuda()); }
Tensor Tensor::to(ScalarType type) const { return light(SELF.to(real(type))); }
Tensor Tensor::to(Device device) const { return light(SELF.to(real(device))); }
Tensor Tensor::view(IntArrayRef shape) const { return light(SELF.view(real(shape))); }
Tensor Tensor::view_as(const Tensor& other) const { return light(SELF.view_as(real(other))); }
Tensor Tensor::reshape(IntArrayRef shape) const { return light(SELF.reshape(real(shape))); }
Tensor Tensor::expand(IntArrayRef shape) const { return light(SELF.expand(real(shape))); }
Tensor Tensor::permute(IntArrayRef order) const { return light(SELF.permute(real(order))); }
Tensor Tensor::t() const { return light(SELF.t()); }
Tensor Tensor::transpose(int64_t a, int64_t b) const { return light(SELF.transpose(a, b)); }
Tensor Tensor::select(int64_t dimension, int64_t i) const { return light(SELF.select(dimension, i)); }
Tensor Tensor::flatten(int64_t first, int64_t last) const { return light(SELF.flatten(first, last)); }
Tensor Tensor::squeeze() const { return light(SELF.squeeze()); }
Tensor Tensor::squeeze(int64_t dimension) const { return light(SELF.squeeze(dimension)); }
Tensor Tensor::unsqueeze(int64_t dimension) const { return light(SELF.unsqueeze(dimension)); }
Tensor Tensor::sum() const { return light(SELF.sum()); }
Tensor Tensor::sum(IntArrayRef over, bool keep) const { return light(SELF.sum(real(over), keep)); }
Tensor Tensor::mean() const { return light(SELF.mean()); }
Tensor Tensor::mean(IntArrayRef over, bool keep) const { return light(SELF.mean(real(over), keep)); }

Tensor& Tensor::zero_() const {
  SELF.zero_();
  return const_cast<Tensor&>(*this);
}
Tensor& Tensor::fill_(const Scalar& value) const {
  SELF.fill_(real(value));
  return const_cast<Tensor&>(*this);
}
Tensor& Tensor::copy_(const Tensor& source) const {
  SELF.copy_(real(source));
  return const_cast<Tensor&>(*this);
}

void Tensor::require_dimensions(size_t count) const {
  TORCH_CHECK(dim() == int64_t(count), "TensorAccessor expected ", count, " dims but tensor has ",
              dim());
}
void Tensor::require_32_bit_indices() const {
  TORCH_CHECK(numel() <= std::numeric_limits<int32_t>::max(),
              "numel needs to be smaller than int32_t max; otherwise, please use packed_accessor64");
}

#define FACTORY(name)                                        \
  Tensor name(IntArrayRef shape, TensorOptions options) {    \
    return light(at::name(real(shape), real(options)));      \
  }                                                          \
  Tensor name##_like(const Tensor& model, TensorOptions options) { \
    return light(at::name##_like(real(model), real(options))); \
  }
FACTORY(empty) FACTORY(zeros) FACTORY(ones)

Tensor full(IntArrayRef shape, const Scalar& value, TensorOptions options) {
  return light(at::full(real(shape), real(value), real(options)));
}
Tensor full_like(const Tensor& model, const Scalar& value, TensorOptions options) {
  return light(at::full_like(real(model), real(value), real(options)));
}
Tensor matmul(const Tensor& a, const Tensor& b) { return light(real(a).matmul(real(b))); }
Tensor mm(const Tensor& a, const Tensor& b) { return light(real(a).mm(real(b))); }

std::optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor.device()) : std::nullopt;
}

#define ARITHMETIC(op)                                                                        \
  Tensor operator op(const Tensor& a, const Tensor& b) { return light(real(a) op real(b)); } \
  Tensor operator op(const Tensor& a, const Scalar& b) { return light(real(a) op real(b)); } \
  Tensor operator op(const Scalar& a, const Tensor& b) { return light(real(a) op real(b)); }
ARITHMETIC(+) ARITHMETIC(-) ARITHMETIC(*) ARITHMETIC(/)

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
