// Stands in for cooperative_groups.h: blocks and the tiles of a warp. A grid cannot be waited for.
#pragma once

#include "sync.h"

namespace cooperative_groups {

struct thread_block {
  EMULATION_INLINE static void sync(int line = __builtin_LINE()) { __syncthreads(line); }
  static unsigned thread_rank() { return emulation::thread_rank(); }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

struct grid_group {
  EMULATION_INLINE static void sync() { emulation::unsupported("a barrier across the grid"); }
  static size_t block_rank() { return (size_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static size_t num_blocks() { return size_t(gridDim.x) * gridDim.y * gridDim.z; }
  static size_t thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static size_t size() { return num_blocks() * thread_block::size(); }
  static size_t num_threads() { return size(); }
};

template <unsigned Size, class Parent = void>
struct thread_block_tile {
  static_assert(Size <= warpSize, "a thread_block_tile wider than a warp");

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  static unsigned thread_rank() { return emulation::thread_rank() % Size; }
  unsigned meta_group_rank() const { return emulation::thread_rank() % parent_size / Size; }
  unsigned meta_group_size() const { return (parent_size + Size - 1) / Size; }
  static unsigned first_lane() { return emulation::lane() & -Size; }
  static unsigned mask() { return ~0u >> (warpSize - Size) << first_lane(); }

  EMULATION_INLINE static void sync(int = 0) { __syncwarp(mask()); }
  EMULATION_INLINE static unsigned ballot(int vote) { return __ballot_sync(mask(), vote) >> first_lane(); }
  EMULATION_INLINE static int any(int vote) { return __any_sync(mask(), vote); }
  EMULATION_INLINE static int all(int vote) { return __all_sync(mask(), vote); }
#define EMULATION_SHUFFLE(name) \
  template <class T> EMULATION_INLINE static T name(T value, int by) { return __##name##_sync(mask(), value, by, Size); }
  EMULATION_SHUFFLE(shfl) EMULATION_SHUFFLE(shfl_up) EMULATION_SHUFFLE(shfl_down) EMULATION_SHUFFLE(shfl_xor)
#undef EMULATION_SHUFFLE

  unsigned parent_size;
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(const Parent& parent) {
  return {parent.size()};
}
template <class Group> EMULATION_INLINE void sync(const Group& group) { group.sync(); }

template <class T> struct plus { T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { T operator()(T a, T b) const { return a ^ b; } };

template <class Tile, class T, class Combine>
EMULATION_INLINE T reduce(const Tile& tile, T value, Combine combine) {
  for (int step = Tile::size() / 2; step; step /= 2) value = combine(value, tile.shfl_xor(value, step));
  return value;
}

template <class Tile, class T, class Combine = plus<T>>
EMULATION_INLINE T inclusive_scan(const Tile& tile, T value, Combine combine = {}) {
  for (unsigned step = 1; step < Tile::size(); step *= 2) {
    const T earlier = tile.shfl_up(value, step);
    if (tile.thread_rank() >= step) value = combine(earlier, value);
  }
  return value;
}

template <class Tile, class T, class Combine = plus<T>>
EMULATION_INLINE T exclusive_scan(const Tile& tile, T value, Combine combine = {}) {
  const T earlier = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
  return tile.thread_rank() ? earlier : T();
}

}  // namespace cooperative_groups
