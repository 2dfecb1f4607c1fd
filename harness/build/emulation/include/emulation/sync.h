// A thread's place in the grid, and the barriers, shuffles and votes that join it to others.
#pragma once

#include "hooks.h"

// The runtime sets these whenever it switches threads. To any one thread they are constants.
extern __attribute__((visibility("default"), tls_model("initial-exec"))) __thread const uint3
    threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

namespace emulation {

inline unsigned thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
inline int lane() { return thread_rank() % warpSize; }

template <class T> uint64_t to_word(T value) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  return word;
}
template <class T> T from_word(uint64_t word) {
  T value;
  __builtin_memcpy((void*)&value, &word, sizeof value);
  return value;
}

// A value of any size, from the lane `source`.
template <class T> EMULATION_INLINE T shuffle(unsigned mask, T value, int source) {
  uint64_t words[(sizeof(T) + 7) / 8] = {};
  __builtin_memcpy(words, &value, sizeof value);
  for (uint64_t& word : words) word = sync_warp(Collective::shuffle, mask, word, source);
  __builtin_memcpy((void*)&value, words, sizeof value);
  return value;
}

template <class T, class Combine> EMULATION_INLINE T reduce(unsigned mask, T value, Combine combine) {
  unsigned lanes = sync_warp(Collective::ballot, mask, true);
  T total = shuffle(mask, value, __builtin_ctz(lanes));
  while (lanes &= lanes - 1) total = combine(total, shuffle(mask, value, __builtin_ctz(lanes)));
  return total;
}

}  // namespace emulation

EMULATION_INLINE void __syncthreads(int line = __builtin_LINE()) { emulation::sync_block(false, line); }
EMULATION_INLINE int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return emulation::sync_block(vote, line).in_favour;
}
EMULATION_INLINE int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote, line) > 0;
}
EMULATION_INLINE int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(!vote, line) == 0;
}

inline void __threadfence() { emulation::fence(); }
inline void __threadfence_block() { emulation::fence(); }
inline void __threadfence_system() { emulation::fence(); }

EMULATION_INLINE unsigned __ballot_sync(unsigned mask, int vote) {
  return emulation::sync_warp(emulation::Collective::ballot, mask, vote != 0);
}
EMULATION_INLINE void __syncwarp(unsigned mask = ~0u) { __ballot_sync(mask, 0); }
EMULATION_INLINE int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
EMULATION_INLINE int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
EMULATION_INLINE unsigned __activemask(int line = __builtin_LINE()) {
  return emulation::sync_warp(emulation::Collective::active, ~0u, line);
}
template <class T> EMULATION_INLINE unsigned __match_any_sync(unsigned mask, T value) {
  return emulation::sync_warp(emulation::Collective::match, mask, emulation::to_word(value));
}

// `width` cuts the warp into sections. A lane that would read outside its own keeps its value.
template <class T>
EMULATION_INLINE T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return emulation::shuffle(mask, value, (emulation::lane() & -width) | (source & (width - 1)));
}
template <class T>
EMULATION_INLINE T __shfl_up_sync(unsigned mask, T value, unsigned step, int width = warpSize) {
  const int lane = emulation::lane(), source = lane - int(step % warpSize);
  return emulation::shuffle(mask, value, source >= (lane & -width) ? source : lane);
}
template <class T>
EMULATION_INLINE T __shfl_down_sync(unsigned mask, T value, unsigned step, int width = warpSize) {
  const int lane = emulation::lane(), source = lane + int(step % warpSize);
  return emulation::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}
template <class T>
EMULATION_INLINE T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  const int lane = emulation::lane(), source = lane ^ (flip & (warpSize - 1));
  return emulation::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

#define EMULATION_REDUCE(name, combined)                                       \
  template <class T> EMULATION_INLINE T name(unsigned mask, T value) {         \
    return emulation::reduce(mask, value, [](T a, T b) { return combined; });  \
  }
EMULATION_REDUCE(__reduce_add_sync, a + b)
EMULATION_REDUCE(__reduce_min_sync, a < b ? a : b)
EMULATION_REDUCE(__reduce_max_sync, a > b ? a : b)
EMULATION_REDUCE(__reduce_and_sync, a & b)
EMULATION_REDUCE(__reduce_or_sync, a | b)
EMULATION_REDUCE(__reduce_xor_sync, a ^ b)
#undef EMULATION_REDUCE
