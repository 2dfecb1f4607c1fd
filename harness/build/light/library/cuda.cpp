// Streams, device guards, handles and error checks, forwarded to PyTorch.
#include "../api/cuda.h"

#include <c10/cuda/CUDAGuard.h>

// Without these no source can include ATen/cuda/CUDAContext.h, so none needs what it declares.
#if __has_include(<cublasLt.h>) && __has_include(<cusparse.h>) && __has_include(<cusolverDn.h>)
#include <ATen/cuda/CUDAContextLight.h>

namespace harness_light {
cublasContext* getCurrentCUDABlasHandle() { return at::cuda::getCurrentCUDABlasHandle(); }
cudaDeviceProp* getCurrentDeviceProperties() { return at::cuda::getCurrentDeviceProperties(); }
}  // namespace harness_light
#endif

namespace harness_light {

CUDAStream getCurrentCUDAStream(DeviceIndex device) {
  return CUDAStream(c10::cuda::getCurrentCUDAStream(device).stream());
}

CUDAStream getDefaultCUDAStream(DeviceIndex device) {
  return CUDAStream(c10::cuda::getDefaultCUDAStream(device).stream());
}

OptionalCUDAGuard::OptionalCUDAGuard(std::optional<Device> device) : real_(nullptr) {
  if (device) {
    real_ = new c10::cuda::CUDAGuard(c10::Device(c10::DeviceType(device->type()), device->index()));
  }
}

OptionalCUDAGuard::~OptionalCUDAGuard() { delete static_cast<c10::cuda::CUDAGuard*>(real_); }

void check_cuda(cudaError_t error, const char* file, const char* function, unsigned line) {
  c10::cuda::c10_cuda_check_implementation(error, file, function, line, true);
}

}  // namespace harness_light
