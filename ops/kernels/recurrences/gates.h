#pragma once

#include "engine/shape.h"

namespace pl {

/// One step of a recurrent cell with the usual activations, for `rows` sequences of `size` units. A row of
/// gates holds one block of `size` for each gate, in ONNX's order.
template <class T>
struct GateKernels {
  /// `gates` is input, output, forget and candidate. Updates `cell`, and writes `hidden`.
  void (*lstm)(const T* gates, T* hidden, T* cell, Index rows, Index size);
  /// The gates are update, reset and candidate; the reset gate scales the candidate's share of
  /// `from_hidden`. Updates `hidden`.
  void (*gru)(const T* from_input, Index input_stride, const T* from_hidden, T* hidden, Index rows,
              Index size);
};

template <class T>
GateKernels<T> gate_kernels();

}  // namespace pl
