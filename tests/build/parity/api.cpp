// Uses the light API from end to end. probe.py must print the same for both ways of building it.
#include <torch/extension.h>

using torch::Tensor;

template <class T> T echo(T value) { return value; }

std::vector<long> facts(const Tensor& x) {
  return {x.dim(), x.numel(), x.size(-1), x.stride(0), x.element_size(), x.is_contiguous(),
          x.is_cuda(), x.is_cpu(), x.get_device(), x.dtype() == torch::kFloat32,
          x.scalar_type() == at::kLong, x.device() == torch::kCPU, x.sizes().back(),
          x.sizes() == torch::IntArrayRef({2, 3}), x.strides() != x.sizes(),
          x.is_contiguous(at::MemoryFormat::ChannelsLast)};
}

std::vector<Tensor> made(Tensor x) {
  const auto options = torch::TensorOptions().dtype(torch::kInt32).device(torch::kCPU);
  return {torch::zeros({2}), torch::ones(x.sizes(), x.options()), torch::full({1}, 2),
          torch::full({1}, 2.5f), torch::zeros_like(x, options), torch::ones_like(x),
          torch::full_like(x, 3, torch::dtype(torch::kFloat64)), at::empty({0}, torch::kBool),
          torch::empty_like(x).fill_(1.5), torch::zeros(3, x.dtype()), Tensor()};
}

std::vector<Tensor> derived(Tensor& x) {
  return {x.t().contiguous(), x.clone().zero_(), x.view(-1), x.reshape({3, 2}), x.flatten(),
          x.permute({1, 0}), x.unsqueeze(0).expand({2, 2, 3}), x.select(1, 2), x.squeeze(),
          x.transpose(0, 1), x.to(torch::kLong), x.cpu(), x.sum(), x.sum(1, true), x.mean({1}),
          torch::matmul(x, x.t()), 1 - x / 2 + x * x, 2.5 / (x + 1), x.clone().copy_(x * 2)};
}

std::tuple<Tensor, Tensor> both(Tensor x, c10::optional<Tensor> y) { return {x, y ? *y : x + 1}; }
double corner(Tensor x) { return x.accessor<float, 2>()[1][2] + x.sum().item<float>(); }
float first(Tensor x) { return *x.data_ptr<float>(); }
long count(torch::IntArrayRef items) { return items.size(); }
void bare_check(int n) { TORCH_CHECK(n > 0); }
void thrower(int n) { throw std::out_of_range("at " + std::to_string(n)); }
void failure(int n) { AT_ERROR("gave up at ", n); }

void worded_check(Tensor x) {
  TORCH_CHECK(false, "got ", x.sizes(), ' ', x.dtype(), " ", x.scalar_type(), " on ", x.device(),
              ": ", 1.5f, " ", x.numel(), true, std::string("!"));
}

long width(Tensor x) {
  return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "width", [&] { return long(sizeof(scalar_t)); });
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
#define WRAPPED(name) m.def(#name, torch::wrap_pybind_function(name), #name);
  WRAPPED(facts) WRAPPED(made) WRAPPED(derived) WRAPPED(both) WRAPPED(corner) WRAPPED(first)
  WRAPPED(count) WRAPPED(bare_check) WRAPPED(thrower) WRAPPED(failure) WRAPPED(worded_check)
  WRAPPED(width)
  m.def("unwrapped_check", &bare_check);
  m.def("as_int", &echo<int>).def("as_size", &echo<size_t>).def("as_float", &echo<float>);
  m.def("as_bool", &echo<bool>).def("as_text", &echo<std::string>);
  m.def("as_list", &echo<std::vector<int64_t>>);
  m.def("overloaded", &echo<double>).def("overloaded", &echo<int>);
}
