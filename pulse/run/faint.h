#pragma once

// WebAssembly has no FlushToZero. There a filter that decays in silence would reach the denormals and, by
// rounding, stay among them for good, where many CPUs are 50 times slower. So whatever feeds back on itself
// sets faint numbers to zero. They are well above the denormals, so that their products with weights are
// too. On other machines these functions do nothing.

#include <algorithm>
#include <cmath>

#include "engine/shape.h"

namespace pl {

#ifdef __wasm__
constexpr bool kFlushesFaintNumbers = true;
#else
constexpr bool kFlushesFaintNumbers = false;
#endif

template <class T>
constexpr T kFaint = static_cast<T>(sizeof(T) == sizeof(float) ? 1e-30 : 1e-280);

template <class T>
T unless_faint(T x) noexcept {
  return kFlushesFaintNumbers && std::abs(x) < kFaint<T> ? 0 : x;
}

template <class T>
void flush_faint(T* numbers, Index count) noexcept {
  if constexpr (kFlushesFaintNumbers) {
    for (T* const end = numbers + count; numbers != end; ++numbers) *numbers = unless_faint(*numbers);
  }
}

/// Only once all of a filter's state is faint. To flush one number of two can keep the other ringing.
inline void flush_faint_state(double* state, Index count) noexcept {
  const auto is_faint = [](double x) { return std::abs(x) < kFaint<double>; };
  if (kFlushesFaintNumbers && std::all_of(state, state + count, is_faint)) std::fill_n(state, count, 0.0);
}

}  // namespace pl
