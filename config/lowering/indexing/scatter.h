#pragma once

#include "config/lowering/builder.h"
#include "ops/kernels/functions.h"

// Scatters along time. Exporters write much as one: an overlap-add, an assignment to a slice, a mask that is
// made by writing into ones. What a scatter is follows from the frame that each update goes to:
//
//     update n of frame i goes to       for example             it lowers to
//     i x stride + offset(n)            istft, y[1::2] = x      an overlap-add, and a select if it overwrites
//     a frame near the start            y[:3] = 0               a select by a small table
//     a frame near the end              y[-2:] = 0              the same, counted from the end
//
// If neither the data nor the updates depend on the signal, the result is a formula where it can be.

namespace pl::lowering {

/// Its three tensors of updates have one shape.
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
