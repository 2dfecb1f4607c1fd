// What `x.is_cuda()` is rewritten to. Every tensor is really the CPU's, so PyTorch cannot say.
#pragma once

namespace emulation {

__attribute__((visibility("default"))) bool is_host_tensor(const void* data);

template <class T> bool is_cuda(const T& subject) {
  if constexpr (requires { subject.data_ptr(); }) {
    return subject.defined() && !is_host_tensor(subject.data_ptr());
  } else if constexpr (requires { subject.is_cpu(); }) {
    return subject.is_cpu();  // A device. The rewriter has swapped the two kinds' names.
  } else {
    return true;
  }
}
template <class T> bool is_cpu(const T& subject) { return !is_cuda(subject); }

}  // namespace emulation
