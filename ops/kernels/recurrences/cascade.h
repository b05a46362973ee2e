#pragma once

#include <span>

#include "engine/counted_vector.h"
#include "ops/filters/design/sections.h"

namespace pl {

/// Second-order sections in series, in transposed direct form II as SciPy's sosfilt, and in float64. It is
/// immutable, and the caller holds the state: [channels][sections][2] numbers, as saved files have them.
///
/// An input that is not finite counts as zero. If an output overflows, its channel starts again from rest.
struct Cascade {
  /// The sections that run side by side in one sweep over a block of frames. cascade.cpp has the layout.
  struct Pass {
    Index first_section;
    Index vectors;
    /// The stages of the pipeline. The first `idle` of them only hand their input on.
    Index stages;
    Index idle;
    /// [vectors][b0, b1, b2, a1, a2, the stage's number][lanes]
    CountedVector<double> table;
  };

  CountedVector<Section> sections;
  Index channels = 0;
  /// How many channels share a vector.
  Index group = 0;
  CountedVector<Pass> passes;
  Index work_bytes = 0;

  Index state_size() const { return 2 * std::ssize(sections); }
};

/// How often a channel started again in one call, and the earliest of its frames at which one did.
struct Restarts {
  Index count = 0;
  Index first = 0;

  void add(Restarts more, Index offset) {
    if (more.count > 0 && (count == 0 || offset + more.first < first)) first = offset + more.first;
    count += more.count;
  }
};

template <class T>
using CascadeKernel = Restarts (*)(const Cascade& cascade, const T* input, T* output, Index frames,
                                   double* state, double* work);

Cascade pack_cascade(std::span<const Section> sections, Index channels);
template <class T>
CascadeKernel<T> cascade_kernel();

}  // namespace pl
