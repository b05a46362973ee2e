#pragma once

#include "config/lowering/builder.h"
#include "ops/kernels/functions.h"

// Scatters along time. Exporters write many things as a scatter: an overlap-add, an assignment to a slice,
// a mask that is made by writing into ones. The frame that each update goes to tells which it is:
//
//     update n of frame i goes to       for example             it lowers to
//     i x stride + offset(n)            istft, y[1::2] = x      an overlap-add, and a select if it overwrites
//     a frame near the start            y[:3] = 0               a select by a small table
//     a frame near the end              y[-2:] = 0              the same, counted from the end
//
// If neither the data nor the updates depend on the signal, the result is a formula where it can be.

namespace pl::lowering {

/// `updates`, `frames` and `places` have one shape.
struct Scatter {
  /// Its time axis holds time alone.
  Value data;
  Value updates;
  /// For each update, the frame of the data that it goes to, and its row-major position in that frame.
  Value frames;
  Value places;
  /// How an update meets what is there. Without this it replaces it.
  std::optional<Binary> combine;
};

Value scatter_along_time(const Scatter& scatter);

}  // namespace pl::lowering
