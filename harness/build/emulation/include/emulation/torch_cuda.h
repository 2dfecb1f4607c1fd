// Stands in for PyTorch's headers under c10/cuda and ATen/cuda, beside light or stock ones.
#pragma once

#include <stdexcept>
#include <string>

#include "runtime.h"

struct cublasContext;

namespace c10::cuda {

struct CUDAStream {
  operator cudaStream_t() const { return nullptr; }
  cudaStream_t stream() const { return nullptr; }
  void synchronize() const {}
};
inline CUDAStream getCurrentCUDAStream(int = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(int = -1) { return {}; }
inline CUDAStream getStreamFromPool(bool = false, int = -1) { return {}; }
inline void setCurrentCUDAStream(CUDAStream) {}
inline int current_device() { return 0; }
inline void device_synchronize() {}

// There is one device, and one stream.
struct CUDAGuard {
  template <class... Chosen> explicit CUDAGuard(const Chosen&...) {}
};
using OptionalCUDAGuard = CUDAGuard;
using CUDAStreamGuard = CUDAGuard;

}  // namespace c10::cuda

namespace at::cuda {

using namespace c10::cuda;
inline int warp_size() { return 32; }
inline cudaDeviceProp* getDeviceProperties(int) {
  static cudaDeviceProp properties;
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }
inline cublasContext* getCurrentCUDABlasHandle() {
  return reinterpret_cast<cublasContext*>(getCurrentDeviceProperties());  // Anything but null.
}

}  // namespace at::cuda

#define C10_CUDA_CHECK(expression)                                                              \
  do {                                                                                          \
    if (const cudaError_t emulation_error = (expression)) {                                     \
      throw std::runtime_error(std::string("CUDA error: ") + cudaGetErrorString(emulation_error)); \
    }                                                                                           \
  } while (0)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define TORCH_CUDABLAS_CHECK(expression) C10_CUDA_CHECK((expression) ? cudaErrorInvalidValue : cudaSuccess)
#define gpuAtomicAdd atomicAdd
#define gpuAtomicAddNoReturn atomicAdd
