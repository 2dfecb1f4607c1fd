#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

#include <string>

#define CHECK_CUDA(x) TORCH_CHECK(x.device().is_cuda(), #x " must be a CUDA tensor")

bool launch_honest(const std::string& name, const float* x, float* out);
bool launch_faulty(const std::string& name, const float* x, float* out);

torch::Tensor run(std::string name, torch::Tensor x) {
  const c10::cuda::CUDAGuard guard(x.device());
  auto out = torch::zeros({256}, torch::TensorOptions().device(torch::kCUDA));
  if (name == "host_tensor") x = torch::zeros({256}), name = "copies";
  if (name == "checked") CHECK_CUDA(x);
  if (name == "moved") {
    const auto host = x.cpu();
    host.data_ptr<float>()[0] = 7;
    TORCH_CHECK(!host.is_cuda() && host.is_cpu() && x.is_cuda() && x.device().type() == torch::kCUDA);
    x = host.to(x.device()), name = "copies";
  }
  if (!launch_honest(name, x.data_ptr<float>(), out.data_ptr<float>())) {
    launch_faulty(name, x.data_ptr<float>(), out.data_ptr<float>());
  }
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("run", &run); }
