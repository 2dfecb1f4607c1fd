#include "core.h"

#include <algorithm>
#include <set>

#include "cuda_api.h"

namespace emulation {
namespace {

// A thread that spins on a lock must let its holder run.
constexpr uint32_t kAtomicsBetweenPauses = 64;

// The size of the flag that g++ keeps beside a `__shared__` variable of a class, and reads unasked.
#if defined(__aarch64__)
constexpr size_t kGuardBytes = 8;
#else
constexpr size_t kGuardBytes = 1;
#endif

// Calls `visit` with the address of each word that the access touches, and its index in the region.
template <class Visit>
EMULATION_INLINE void for_each_word(const Access& access, const Region& region, Visit visit) {
  const uintptr_t begin = uintptr_t(access.address), end = begin + access.bytes;
  for (uintptr_t word = begin & -kWordBytes; word < end; word += kWordBytes) {
    visit(word, word / kWordBytes - region.span.begin / kWordBytes);
  }
}

void note_written(const Access& access, Region& region) {
  region.dirty_begin = std::min(region.dirty_begin, uintptr_t(access.address));
  region.dirty_end = std::max(region.dirty_end, uintptr_t(access.address) + access.bytes);
}

void note_if_poison(const Access& access) {
  if (access.bytes == kGuardBytes) return;
  const auto is_poison = [](char byte) { return byte == kPoison; };
  if (!has_report(Kind::remark) && std::all_of(access.address, access.address + access.bytes, is_poison)) {
    report(Kind::remark, access.where, "reads uninitialised shared memory");
  }
}

// The blocks of a dry run, as device/emulated/dry_run.py explains.
std::vector<size_t> dry_ranks(dim3 grid, const Regions& regions) {
  size_t bytes = 0;
  for (const Region& region : regions) bytes = std::max(bytes, region.span.bytes);
  const size_t x = grid.x, y = grid.y, z = grid.z;
  std::set<size_t> ranks = {0};
  for (int halved = 0; !halved || bytes >> halved >> 31; ++halved) {
    ranks.insert(((x - 1) >> halved) + x * (((y - 1) >> halved) + y * ((z - 1) >> halved)));
  }
  return {ranks.begin(), ranks.end()};
}

}  // namespace

void Core::work(const Launch& launch, Regions& common, std::atomic<size_t>& next_block) {
  launch_ = &launch, common_ = &common;
  kernel = nullptr, is_refused_ = false;
  static_shared.clear();
  own_ = own_regions(launch, block.stacks());
  guesses_.fill(&own_.front());
  block.prepare(launch);
  const size_t x = launch.grid.x, y = launch.grid.y, z = launch.grid.z;
  const auto chosen = is_dry_run ? dry_ranks(launch.grid, common) : std::vector<size_t>();
  const size_t count = is_dry_run ? chosen.size() : x * y * z;
  for (size_t turn; (turn = next_block++) < count && !has_failed() && !is_refused_;) {
    const size_t rank = is_dry_run ? chosen[turn] : turn;
    races.begin_block(rank);
    dry_accesses_ = 0;
    block.run(make_uint3(rank % x, rank / x % y, rank / x / y));
    races.settle();
    poison_again(own_);
  }
}

void Core::fail(Kind kind, const void* where, const std::string& what) {
  report(kind, where, what);
  block.abandon();
}

void Core::refuse(const void* where, const std::string& with_what) {
  is_refused_ = true;
  set_last_error(cudaErrorInvalidValue);
  fail(Kind::remark, where, "cannot be launched with " + with_what);
}

Region& Core::find_region(Span span, const char* verb, const void* where) {
  for (Regions* regions : {&own_, common_}) {
    for (Region& region : *regions) {
      if (region.span.holds(span)) return region;
    }
  }
  const char* dynamic = launch_->dynamic_shared();
  if (Span(dynamic, kMostSharedBytes).holds(span)) {
    fail(Kind::out_of_bounds, where,
         verb + (" past the end of its " + std::to_string(launch_->shared_bytes)) +
             " bytes of dynamic shared memory, at byte " + std::to_string(span.begin - uintptr_t(dynamic)));
  }
  if (Span(dynamic - kMostSharedBytes, 3 * kMostSharedBytes).holds(span)) {
    fail(Kind::out_of_bounds, where, verb + std::string(" outside its shared memory"));
  }
  if (!knows_all_tensors()) return own_.front();
  report_stray(span, verb, where);
  block.abandon();
}

void Core::check_shared(const Access& access, Region& region) {
  // On a card a warp's threads all read before any of them writes, and the other way round. Pausing
  // at each such turn gives racy code the order that it usually gets there.
  using enum Thread::Doing;
  Thread& thread = block.thread();
  if (access.is_volatile || thread.doing == (access.writes ? reading : writing)) block.pause(access.where);
  thread.doing = access.writes ? writing : reading;
  if (access.writes) {
    races.settle();
    note_written(access, region);
  }
  for_each_word(access, region, [&](uintptr_t word, size_t index) {
    const Stamp now = races.stamp(access, word), write = region.words[index].write;
    if (!access.writes && (!write.bytes || write.block != now.block)) note_if_poison(access);
    races.check_shared(access, now, region.words[index]);
  });
}

void Core::check_global(const Access& access, Region& region) {
  if (access.is_volatile) return block.pause(access.where);  // A flag that threads signal by.
  std::atomic<Stamp>* writes = region.writes;
  if (!writes) writes = region.start_remembering_writes();
  if (access.writes) races.settle();
  bool contested = false;
  for_each_word(access, region, [&](uintptr_t word, size_t index) {
    contested |= races.check_global(access, races.stamp(access, word), writes[index]);
  });
  // One thread at a time would make a plain `+=` come out right. This loses updates, as a card does.
  if (contested && access.writes && has_report(Kind::race)) block.pause(access.where);
}

void Core::check_atomic(Access access) {
  if (uintptr_t(access.address) % access.bytes) fail(Kind::error, access.where, "uses a misaligned address");
  Region& region = region_of(access);
  races.settle();
  if (region.space == Region::Space::shared) {
    // It races with a plain write as a read would, and with no other atomic.
    Access read = access;
    read.writes = false;
    for_each_word(read, region, [&](uintptr_t word, size_t index) {
      SharedWord untouched = region.words[index];
      races.check_shared(read, races.stamp(read, word), untouched);
      if (!untouched.write.bytes) note_if_poison(read);
    });
    note_written(access, region);
  }
  if (++block.thread().atomics % kAtomicsBetweenPauses == 0) block.pause(access.where);
}

}  // namespace emulation
