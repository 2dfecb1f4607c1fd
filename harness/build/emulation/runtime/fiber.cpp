#include "fiber.h"

#include <sys/mman.h>

#include <new>

// swapcontext would do, but it makes a system call each time, and a barrier is a thousand switches.
// Each version saves the registers that its ABI has a callee keep. A new fiber's frame is
// kFrameWords long, and has the address to return to at kReturnWord.
#if defined(__x86_64__)
constexpr int kFrameWords = 8, kReturnWord = 6;
asm(R"(
  .pushsection .text
  .globl emulation_switch
  .hidden emulation_switch
  .type emulation_switch, @function
emulation_switch:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .popsection
)");
#elif defined(__aarch64__)
constexpr int kFrameWords = 20, kReturnWord = 11;
asm(R"(
  .pushsection .text
  .macro each_pair operation
  \operation x19, x20, [sp, 0]
  \operation x21, x22, [sp, 16]
  \operation x23, x24, [sp, 32]
  \operation x25, x26, [sp, 48]
  \operation x27, x28, [sp, 64]
  \operation x29, x30, [sp, 80]
  \operation d8, d9, [sp, 96]
  \operation d10, d11, [sp, 112]
  \operation d12, d13, [sp, 128]
  \operation d14, d15, [sp, 144]
  .endm
  .balign 4
  .globl emulation_switch
  .hidden emulation_switch
  .type emulation_switch, %function
emulation_switch:
  sub sp, sp, 160
  each_pair stp
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  each_pair ldp
  add sp, sp, 160
  ret
  .popsection
)");
#else
#error "fibers on processors other than x86-64 and 64-bit Arm"
#endif

namespace emulation {

void* reserve(size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

Stacks::Stacks() : memory_(static_cast<char*>(reserve(kBytes))) {
  madvise(memory_, kBytes, MADV_NOHUGEPAGE);  // A thread touches only a page or two of its stack.
}

Fiber Stacks::start(size_t number, void (*entry)()) const {
  void** frame = reinterpret_cast<void**>(memory_ + (number + 1) * kStackBytes) - kFrameWords;
  frame[kReturnWord] = reinterpret_cast<void*>(entry);
  return frame;
}

}  // namespace emulation
