// Fibers: stacks that one core switches between, a stack for each CUDA thread that has to wait.
#pragma once

#include <stddef.h>

namespace emulation {

// A fiber that is not running is its stack pointer. Its registers lie on that stack.
using Fiber = void*;

// Leaves the running fiber in `from`, and returns when something switches back to it.
extern "C" void emulation_switch(Fiber* from, Fiber to);

class Stacks {
 public:
  // A card allows a thread 512 KiB. The odd part keeps the stacks' tops in different cache sets.
  static constexpr size_t kStackBytes = (576 << 10) + 320, kCount = 1024;
  static constexpr size_t kBytes = kStackBytes * kCount;

  Stacks();
  char* begin() const { return memory_; }

  // A fiber on stack `number` that will call `entry`, which must never return.
  Fiber start(size_t number, void (*entry)()) const;

 private:
  char* memory_;
};

// Zeroed memory that costs nothing until it is touched.
void* reserve(size_t bytes);

}  // namespace emulation
