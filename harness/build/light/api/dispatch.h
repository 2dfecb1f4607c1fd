// The AT_DISPATCH_* macros, which run a lambda with `scalar_t` set to a tensor's element type.
#pragma once

#include "values.h"

namespace c10 {
struct Half;
struct BFloat16;
}  // namespace c10

namespace harness_light {

template <ScalarType> struct Element;
#define HARNESS_LIGHT_ELEMENT(tag, T) template <> struct Element<ScalarType::tag> { using type = T; };
HARNESS_LIGHT_ELEMENT(Byte, uint8_t) HARNESS_LIGHT_ELEMENT(Char, int8_t)
HARNESS_LIGHT_ELEMENT(Short, int16_t) HARNESS_LIGHT_ELEMENT(Int, int)
HARNESS_LIGHT_ELEMENT(Long, int64_t) HARNESS_LIGHT_ELEMENT(Bool, bool)
HARNESS_LIGHT_ELEMENT(Float, float) HARNESS_LIGHT_ELEMENT(Double, double)
HARNESS_LIGHT_ELEMENT(Half, c10::Half) HARNESS_LIGHT_ELEMENT(BFloat16, c10::BFloat16)
#undef HARNESS_LIGHT_ELEMENT

// Every supported release of PyTorch takes only a ScalarType. refusal.py knows this message.
template <class T>
ScalarType dispatched(const T& type) {
  static_assert(!std::is_same_v<T, TypeProperties> && !std::is_same_v<T, TypeMeta>,
                "AT_DISPATCH takes x.scalar_type(), and not x.type() or x.dtype()");
  return type;
}

[[noreturn]] void fail_dispatch(const char* name, ScalarType type);

}  // namespace harness_light

#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                                          \
  [&] {                                                                              \
    const auto harness_light_type = ::harness_light::dispatched(TYPE);               \
    constexpr const char* harness_light_name = NAME;                                 \
    switch (harness_light_type) {                                                    \
      __VA_ARGS__                                                                    \
      default: ::harness_light::fail_dispatch(harness_light_name, harness_light_type); \
    }                                                                                \
  }()

#define AT_DISPATCH_CASE(TAG, ...)                                                  \
  case TAG: {                                                                       \
    using scalar_t [[maybe_unused]] = typename ::harness_light::Element<TAG>::type; \
    return __VA_ARGS__();                                                           \
  }

#define HARNESS_LIGHT_CASE(tag, ...) AT_DISPATCH_CASE(::c10::ScalarType::tag, __VA_ARGS__)
#define HARNESS_LIGHT_FLOATING(...) \
  HARNESS_LIGHT_CASE(Double, __VA_ARGS__) HARNESS_LIGHT_CASE(Float, __VA_ARGS__)
#define HARNESS_LIGHT_INTEGRAL(...)                                           \
  HARNESS_LIGHT_CASE(Byte, __VA_ARGS__) HARNESS_LIGHT_CASE(Char, __VA_ARGS__) \
  HARNESS_LIGHT_CASE(Int, __VA_ARGS__) HARNESS_LIGHT_CASE(Long, __VA_ARGS__)  \
  HARNESS_LIGHT_CASE(Short, __VA_ARGS__)

#define AT_DISPATCH_FLOATING_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, HARNESS_LIGHT_FLOATING(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND(TAG, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, HARNESS_LIGHT_FLOATING(__VA_ARGS__) AT_DISPATCH_CASE(TAG, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, HARNESS_LIGHT_FLOATING(__VA_ARGS__) HARNESS_LIGHT_CASE(Half, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND2(TAG1, TAG2, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, HARNESS_LIGHT_FLOATING(__VA_ARGS__) \
                     AT_DISPATCH_CASE(TAG1, __VA_ARGS__) AT_DISPATCH_CASE(TAG2, __VA_ARGS__))
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(TYPE, NAME, ...)            \
  AT_DISPATCH_SWITCH(TYPE, NAME, HARNESS_LIGHT_CASE(Half, __VA_ARGS__) \
                     HARNESS_LIGHT_CASE(BFloat16, __VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, HARNESS_LIGHT_INTEGRAL(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, HARNESS_LIGHT_INTEGRAL(__VA_ARGS__) HARNESS_LIGHT_FLOATING(__VA_ARGS__))
