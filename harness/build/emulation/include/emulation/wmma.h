// Stands in for mma.h. A card spreads a fragment over a warp in a way that it does not document, so
// here each lane holds all of it, and the first lane stores it.
#pragma once

#include "half.h"
#include "sync.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  static constexpr int rows = std::is_same_v<Use, matrix_b> ? K : M;
  static constexpr int columns = std::is_same_v<Use, matrix_a> ? K : N;
  static constexpr int num_elements = rows * columns;
  static constexpr layout_t layout = std::is_same_v<Layout, col_major> ? mem_col_major : mem_row_major;

  // Where element `i` lies in memory.
  static size_t place(int i, size_t leading, layout_t layout) {
    return layout == mem_row_major ? i / columns * leading + i % columns : i % columns * leading + i / columns;
  }
  T x[num_elements];
};

template <class Fragment> void fill_fragment(Fragment& fragment, auto value) {
  for (auto& element : fragment.x) element = value;
}

template <class Fragment>
EMULATION_INLINE void load_matrix_sync(Fragment& to, const auto* from, unsigned leading,
                                       layout_t layout = Fragment::layout) {
  __syncwarp();
  for (int i = 0; i < to.num_elements; ++i) to.x[i] = from[to.place(i, leading, layout)];
  __syncwarp();
}

EMULATION_INLINE void store_matrix_sync(auto* to, const auto& from, unsigned leading, layout_t layout) {
  __syncwarp();
  for (int i = 0; emulation::lane() == 0 && i < from.num_elements; ++i) to[from.place(i, leading, layout)] = from.x[i];
  __syncwarp();
}

// Only the first lane's sums are ever stored, so only it works them out.
template <class Sums> void mma_sync(Sums& out, const auto& a, const auto& b, const Sums& in) {
  for (int i = 0; emulation::lane() == 0 && i < out.num_elements; ++i) {
    double sum = in.x[i];
    for (int k = 0; k < a.columns; ++k) {
      sum += double(a.x[i / out.columns * a.columns + k]) * double(b.x[k * b.columns + i % out.columns]);
    }
    out.x[i] = sum;
  }
}

}  // namespace nvcuda::wmma
