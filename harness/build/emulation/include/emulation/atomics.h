// Atomics. They are templates, so a solution's own overload, such as atomicMax for floats, wins.
#pragma once

#include <type_traits>

#include "sync.h"

namespace emulation {

// Replaces the value at `address` with `change` of it, and returns the old one.
template <class T, class Change> EMULATION_INLINE T atomically(T* address, Change change) {
  uint64_t seen = begin_atomic(address, sizeof(T));
  while (!try_swap(address, sizeof(T), seen, to_word<T>(change(from_word<T>(seen))))) {}
  return from_word<T>(seen);
}

}  // namespace emulation

#define EMULATION_ATOMIC_NAMED(name, changed)                                              \
  template <class T> EMULATION_INLINE T name(T* address, std::type_identity_t<T> value) {  \
    return emulation::atomically(address, [=](T old) -> T { return changed; });            \
  }
#define EMULATION_ATOMIC(name, changed)          \
  EMULATION_ATOMIC_NAMED(name, changed)          \
  EMULATION_ATOMIC_NAMED(name##_block, changed)  \
  EMULATION_ATOMIC_NAMED(name##_system, changed)

EMULATION_ATOMIC(atomicAdd, old + value)
EMULATION_ATOMIC(atomicSub, old - value)
EMULATION_ATOMIC(atomicExch, value)
EMULATION_ATOMIC(atomicMin, value < old ? value : old)
EMULATION_ATOMIC(atomicMax, value > old ? value : old)
EMULATION_ATOMIC(atomicAnd, old & value)
EMULATION_ATOMIC(atomicOr, old | value)
EMULATION_ATOMIC(atomicXor, old ^ value)
EMULATION_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
EMULATION_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef EMULATION_ATOMIC
#undef EMULATION_ATOMIC_NAMED

template <class T>
EMULATION_INLINE T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return emulation::atomically(address, [=](T old) { return old == expected ? value : old; });
}

// A card adds the parts of a vector one by one, too.
EMULATION_INLINE float2 atomicAdd(float2* address, float2 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}
EMULATION_INLINE float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y),
          atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)};
}
