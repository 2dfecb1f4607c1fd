// A launch's map of memory, against which every access of its kernel is checked.
#pragma once

#include <deque>

#include "memory.h"
#include "races.h"

namespace emulation {

// Shared memory starts as this, which is NaN in every float type.
constexpr char kPoison = char(0xff);

struct Region {
  enum class Space { unwatched, global, shared };

  Region(Span span, Space space);
  ~Region();
  std::atomic<Stamp>* start_remembering_writes();

  const Span span;
  const Space space;
  std::atomic<std::atomic<Stamp>*> writes = nullptr;  // Global memory's, from its first write on.
  std::vector<SharedWord> words;                      // Shared memory's.
  uintptr_t dirty_begin = UINTPTR_MAX, dirty_end = 0;  // What the block has written of that.
};

using Regions = std::deque<Region>;

// What all cores see: the device's allocations, the kernel's arguments and its library's variables.
Regions common_regions(const Launch& launch);

// What belongs to the calling core: its stacks, and its shared memory, which this poisons.
Regions own_regions(const Launch& launch, const Stacks& stacks);

void poison_again(Regions& own);

}  // namespace emulation
