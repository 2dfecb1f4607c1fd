// Streams, device guards and error checks, forwarded to c10.
#include "../api/cuda.h"

#include <c10/cuda/CUDAGuard.h>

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
