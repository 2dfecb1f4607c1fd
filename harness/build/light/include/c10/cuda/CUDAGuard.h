#pragma once

#include <c10/cuda/CUDAStream.h>

namespace c10::cuda {
using harness_light::CUDAGuard, harness_light::OptionalCUDAGuard;
}
