// The memory that exists as far as a kernel is concerned: tensors, and blocks from cudaMalloc.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <optional>
#include <string>
#include <vector>

#include "reports.h"

namespace emulation {

// As `Side` in device/emulated/runtime.py.
enum class Side { device, host, both };

// A dry run does only the start of whatever is long, and only a few blocks of a launch.
// See device/emulated/dry_run.py.
inline bool is_dry_run;
constexpr size_t kDryAccessesOfABlock = 1 << 21, kDryBytesOfACopy = 1 << 26;

struct Span {
  uintptr_t begin = 0;
  size_t bytes = 0;

  Span() = default;
  Span(const void* begin, size_t bytes) : begin(uintptr_t(begin)), bytes(bytes) {}
  uintptr_t end() const { return begin + bytes; }
  bool holds(Span inner) const { return inner.begin >= begin && inner.begin < end() && inner.end() <= end(); }
};

struct Allocation {
  Span span;
  Side side;
};

void add_allocation(Allocation allocation);
void remove_allocation(const void* begin);
std::optional<Allocation> allocation_at(const void* address);
std::vector<Allocation> allocations();

// Whether Python is announcing every tensor. If not, an unknown address may be a sound one.
bool knows_all_tensors();

// Reports an access to `span`, which lies in no allocation of the device's. `verb` is "reads", say.
void report_stray(Span span, const std::string& verb, const void* where);

// For work that the host asks of the device, such as a product. Reports it unless it is sound.
bool check_device_span(Span span, const std::string& verb, const void* where);

}  // namespace emulation
