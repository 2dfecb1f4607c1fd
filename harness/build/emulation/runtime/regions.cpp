#include "regions.h"

#include <link.h>
#include <sys/mman.h>

namespace emulation {
namespace {

using Space = Region::Space;

size_t word_count(Span span) { return span.bytes / kWordBytes + 2; }

struct Library {
  const void* code;
  std::vector<Span> segments;
  Span thread_locals;  // The calling thread's.
};

Library library_of(const Launch& launch) {
  Library library = {reinterpret_cast<const void*>(launch.run_thread)};
  const auto visit = [](dl_phdr_info* info, size_t, void* data) -> int {
    Library& library = *static_cast<Library*>(data);
    library.segments.clear();
    bool found = false;
    for (const auto* header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; ++header) {
      if (header->p_type == PT_TLS) library.thread_locals = {info->dlpi_tls_data, header->p_memsz};
      if (header->p_type != PT_LOAD) continue;
      library.segments.emplace_back(reinterpret_cast<void*>(info->dlpi_addr + header->p_vaddr), header->p_memsz);
      found |= library.segments.back().holds({library.code, 1});
    }
    return found;
  };
  dl_iterate_phdr(visit, &library);
  return library;
}

void poison(uintptr_t begin, uintptr_t end) { memset(reinterpret_cast<void*>(begin), kPoison, end - begin); }

}  // namespace

Region::Region(Span span, Space space) : span(span), space(space) {
  if (space != Space::shared) return;
  words.resize(word_count(span));
  poison(span.begin, span.end());
}

Region::~Region() {
  if (writes) munmap(writes, word_count(span) * sizeof(Stamp));
}

std::atomic<Stamp>* Region::start_remembering_writes() {
  const size_t bytes = word_count(span) * sizeof(Stamp);
  std::atomic<Stamp>*others = nullptr, *ours = static_cast<std::atomic<Stamp>*>(reserve(bytes));
  if (!writes.compare_exchange_strong(others, ours)) munmap(ours, bytes);
  return writes;
}

Regions common_regions(const Launch& launch) {
  Regions regions;
  for (const auto& [span, side] : allocations()) {
    if (side != Side::host) regions.emplace_back(span, Space::global);
  }
  regions.emplace_back(Span(launch.arguments, launch.argument_bytes), Space::unwatched);
  for (Span segment : library_of(launch).segments) regions.emplace_back(segment, Space::unwatched);
  return regions;
}

// The library's thread-local block holds its `__shared__` variables, and among them the buffer
// for dynamic shared memory. Of that buffer, only as much counts as the launch asked for.
Regions own_regions(const Launch& launch, const Stacks& stacks) {
  const char* dynamic = launch.dynamic_shared();  // First, as this also allocates the block.
  const char* after = dynamic + kMostSharedBytes;
  const Span all = library_of(launch).thread_locals;
  Regions regions;
  regions.emplace_back(Span(stacks.begin(), Stacks::kBytes), Space::unwatched);
  regions.emplace_back(Span(dynamic, launch.shared_bytes), Space::shared);
  regions.emplace_back(Span(reinterpret_cast<void*>(all.begin), uintptr_t(dynamic) - all.begin), Space::shared);
  regions.emplace_back(Span(after, all.end() - uintptr_t(after)), Space::shared);
  for (const uint3* built_in : {&threadIdx, &blockIdx, &blockDim, &gridDim}) {
    regions.emplace_back(Span(built_in, sizeof *built_in), Space::unwatched);
  }
  return regions;
}

void poison_again(Regions& own) {
  for (Region& region : own) {
    if (region.dirty_end) poison(region.dirty_begin, region.dirty_end);
    region.dirty_begin = UINTPTR_MAX, region.dirty_end = 0;
  }
}

}  // namespace emulation
