// The mathematics that CUDA has and the C library lacks. Fast approximations are exact here.
#pragma once

#include <math.h>

#define EMULATION_MIN_MAX(Result, A, B)                                                \
  inline Result min(A a, B b) { return (Result)b < (Result)a || a != a ? b : a; }      \
  inline Result max(A a, B b) { return (Result)b > (Result)a || a != a ? b : a; }
#define EMULATION_MIXED(Narrow, Wide)                                                  \
  EMULATION_MIN_MAX(Narrow, Narrow, Narrow) EMULATION_MIN_MAX(Wide, Wide, Wide)        \
  EMULATION_MIN_MAX(Wide, Narrow, Wide) EMULATION_MIN_MAX(Wide, Wide, Narrow)
EMULATION_MIXED(int, unsigned)
EMULATION_MIXED(long, unsigned long)
EMULATION_MIXED(long long, unsigned long long)
EMULATION_MIXED(float, double)
#undef EMULATION_MIXED
#undef EMULATION_MIN_MAX

// glibc declares most of these names, and defines none.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __sincosf sincosf
#define __tanf tanf
#define __tanhf tanhf
#define __powf(x, y) exp2f((y) * log2f(x))

// Later releases of glibc have these themselves.
#if !__GLIBC_PREREQ(2, 41)
inline float sinpif(float x) { return sin(M_PI * x); }
inline float cospif(float x) { return cos(M_PI * x); }
#endif
#if !__GLIBC_PREREQ(2, 42)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#endif
inline float rsqrt(float x) { return rsqrtf(x); }
inline float rcbrtf(float x) { return 1 / cbrtf(x); }
inline float normcdff(float x) { return erfc(-x * M_SQRT1_2) / 2; }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float norm3df(float x, float y, float z) { return std::hypot(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3df(x, y, z); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return min(max(x, 0.0f), 1.0f); }

// Only rounding to nearest is offered.
#define EMULATION_ROUNDED(T, prefix)                            \
  inline T prefix##add_rn(T x, T y) { return x + y; }           \
  inline T prefix##sub_rn(T x, T y) { return x - y; }           \
  inline T prefix##mul_rn(T x, T y) { return x * y; }           \
  inline T prefix##div_rn(T x, T y) { return x / y; }           \
  inline T prefix##rcp_rn(T x) { return 1 / x; }                \
  inline T prefix##sqrt_rn(T x) { return sqrt(x); }
EMULATION_ROUNDED(float, __f)
EMULATION_ROUNDED(double, __d)
#undef EMULATION_ROUNDED
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

// From math_constants.h.
#define CUDART_INF_F INFINITY
#define CUDART_INF double(INFINITY)
#define CUDART_NAN_F NAN
#define CUDART_MAX_NORMAL_F __FLT_MAX__
#define CUDART_PI M_PI
#define CUDART_PI_F float(M_PI)
#define CUDART_L2E_F float(M_LOG2E)
#define CUDART_LN2_F float(M_LN2)
#define CUDART_SQRT_HALF_F float(M_SQRT1_2)
#define CUDART_SQRT_TWO_F float(M_SQRT2)
#define CUDART_SQRT_2OPI_F float(M_2_SQRTPI * M_SQRT1_2)
