// What nvcc gives every .cu file unasked. The rewriter puts this at the top of each.
#pragma once

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "atomics.h"
#include "intrinsics.h"
#include "launch.h"
#include "math.h"
#include "runtime.h"
#include "sync.h"

// The rewriter renames nvcc's own macros to these, since PyTorch's headers must not see them.
#define EMULATION_CUDACC 1
#define EMULATION_CUDA_ARCH 900

#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __builtin_assume(condition) ((void)0)

// A core runs one block at a time, so what is local to the core's thread is shared by the block.
#define __shared__ thread_local __attribute__((aligned(16)))
