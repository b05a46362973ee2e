#pragma once

#include <cstdint>
#include <type_traits>

#include "engine/shape.h"

namespace pl {

/// How a linear recurrence takes element i of its state h from one frame to the next.
enum class LinearForm {
  Plain,    ///< a h[i] + b
  Change,   ///< h[i] + (a h[i] + b), in which a tiny `a` is not rounded away as it would be in 1 + a
  Coupled,  ///< a h[i] + c h[partner[i]] + b, as a complex product is
  Log,      ///< log(exp(a + h[i]) + exp(b)): the plain form, on logarithms
};

/// A run of frames of such a recurrence.
template <class T>
struct LinearRun {
  /// A coefficient's first frame, and the elements from one to the next, which are 0 for a constant.
  struct Coefficient {
    const T* numbers = nullptr;
    Index stride = 0;
  };
  /// As wide as T, for the CPU's gather.
  using Partner = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

  Index size;
  Coefficient a, b, c;
  /// Padded with zeros to a whole number of the widest vectors.
  const Partner* partners;
  /// The state before the first frame.
  const T* state;
  T* output;
  Index output_stride;
};

/// Writes up to `frames` states, and returns how many. It stops after one that is not finite.
template <class T>
using LinearKernel = Index (*)(const LinearRun<T>& run, Index frames);

template <class T>
LinearKernel<T> linear_kernel(LinearForm form);

}  // namespace pl
