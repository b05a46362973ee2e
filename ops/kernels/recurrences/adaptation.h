#pragma once

#include "engine/shape.h"

namespace pl {

/// The two passes of a least-mean-squares filter. Their bits do not depend on the operands' alignment.
template <class T>
struct AdaptationKernels {
  struct Sums {
    T estimate;
    T energy;
  };

  /// taps . x, and x . x
  Sums (*measure)(const T* taps, const T* x, Index count);
  /// taps += gain * x
  void (*adapt)(T* taps, const T* x, T gain, Index count);
};

template <class T>
AdaptationKernels<T> adaptation_kernels();

}  // namespace pl
