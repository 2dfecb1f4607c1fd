// Stands in for the header that load_inline puts at the top of every C++ source.
#pragma once

#include <math.h>
#include <torch/types.h>

#include "../../api/bind.h"

namespace torch {
template <class Signature>
harness_light::Function wrap_pybind_function(Signature& function) {
  return harness_light::Describe<Signature>::of(&function, true);
}
}  // namespace torch

// The second step lets a name that is a macro, TORCH_EXTENSION_NAME, expand.
#define PYBIND11_MODULE(name, variable) HARNESS_LIGHT_MODULE(name, variable)
#define HARNESS_LIGHT_MODULE(name, variable)                                 \
  static void harness_light_fill_##name(::harness_light::Module&);           \
  extern "C" __attribute__((visibility("default"))) void* PyInit_##name() {  \
    return ::harness_light::Module::create(#name, harness_light_fill_##name); \
  }                                                                          \
  void harness_light_fill_##name(::harness_light::Module& variable)
