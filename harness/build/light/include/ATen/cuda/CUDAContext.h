#pragma once

#include <c10/cuda/CUDAStream.h>
#include <cublas_v2.h>

// PyTorch's header cannot be used without these, so neither can this one.
#if !__has_include(<cusparse.h>) || !__has_include(<cusolverDn.h>)
#error "the toolkit lacks headers that ATen/cuda/CUDAContext.h needs"
#endif

namespace at::cuda {
using harness_light::getCurrentCUDABlasHandle, harness_light::getCurrentDeviceProperties;
}

#define AT_CUDA_CHECK(expression) C10_CUDA_CHECK(expression)
