#pragma once

#include <cuda.h>

#include "../../../api/cuda.h"

#define C10_CUDA_CHECK(expression)                                                  \
  do {                                                                              \
    const cudaError_t harness_light_error = expression;                             \
    ::harness_light::check_cuda(harness_light_error, __FILE__, __func__, __LINE__); \
  } while (0)

#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
