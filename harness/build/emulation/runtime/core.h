// One of the CPU's cores as it works on a launch: it runs blocks, and checks their accesses.
#pragma once

#include "regions.h"

namespace emulation {

class Core {
 public:
  Block block;
  Races races{block};

  // Takes blocks from `next_block` until none is left.
  void work(const Launch& launch, Regions& common, std::atomic<size_t>& next_block, bool reversed);

  // This runs before every load and store of a kernel, so its common cases are short.
  EMULATION_INLINE void check(Access access) {
    Region& region = region_of(access);
    if (region.space == Region::Space::shared) return check_shared(access, region);
    if (region.space == Region::Space::unwatched) return;
    if (access.writes || access.is_volatile || region.writes.load(std::memory_order_relaxed)) {
      check_global(access, region);
    }
  }
  void check_atomic(Access access);

  // Reports, and ends the launch.
  [[noreturn]] void fail(Kind kind, const void* where, const std::string& what);

 private:
  // An instruction nearly always touches the region that it touched last time.
  EMULATION_INLINE Region& region_of(const Access& access) {
    Region*& guess = guesses_[uintptr_t(access.where) / 4 % guesses_.size()];
    const Span span(access.address, access.bytes);
    if (!guess->span.holds(span)) [[unlikely]] guess = &find_region(span, access.verb(), access.where);
    return *guess;
  }
  Region& find_region(Span span, const char* verb, const void* where);
  void check_shared(const Access& access, Region& region);
  void check_global(const Access& access, Region& region);

  const Launch* launch_;
  Regions own_, *common_;
  std::array<Region*, 1024> guesses_;
};

// Null in host code.
inline __thread Core* core;

}  // namespace emulation
