#include <string>

#define I int(threadIdx.x)
#define KERNEL(name) __global__ void name(const float* x, float* out)
#define CASE(kernel, ...)                \
  if (name == #kernel) {                 \
    kernel<<<__VA_ARGS__>>>(x, out);     \
    return true;                         \
  }
