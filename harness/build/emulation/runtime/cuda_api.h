// The state behind the CUDA runtime's calls, as far as launches need it.
#pragma once

#include "../include/emulation/runtime.h"

namespace emulation {

cudaError_t set_last_error(cudaError_t error);
size_t allowed_shared_bytes();

}  // namespace emulation
