#pragma once

#include <optional>
#include <vector>

#include "engine/counted_vector.h"
#include "ops/spec/padding.h"
#include "pulse/time/window.h"

namespace pl {

/// A kernel position that falls inside the input.
struct Tap {
  /// Which of the kernel's positions, in row-major order.
  Index index;
  /// Input positions from the window's origin.
  Index offset;
};

/// A line of outputs in one zone. Positions count the axes of the geometry alone, in row-major order.
struct Strip {
  Index zone;
  Index rows;
  /// The first output's window origin, which may lie in the padding.
  Index input;
  Index input_step;
  Index output;
  Index output_step;
};

/// Windows sliding over an N-dimensional input, for convolutions and pools. The output is split into zones
/// whose windows all have the same taps inside the input: an interior with every tap, and borders that
/// list only the valid ones. No loop over a zone needs a bounds check.
class Geometry {
 public:
  Geometry(const Shape& input, std::span<const Window> axes);

  const Shape& output() const { return output_; }
  /// Each zone's valid taps, in order.
  const CountedVector<CountedVector<Tap>>& zones() const { return zones_; }
  /// These cover each output exactly once, each along its zone's longest axis.
  const CountedVector<Strip>& strips() const { return strips_; }

 private:
  Shape output_;
  CountedVector<CountedVector<Tap>> zones_;
  CountedVector<Strip> strips_;
};

/// The output's shape. Throws if a window is larger than its padded axis.
Shape windowed_shape(const Shape& input, std::span<const Window> axes);

/// `window` with its pads set. Time has no `size`; there, padding that depends on the length is refused.
Window with_padding(Window window, Padding padding, std::optional<Index> size);

/// `window`, padded further so that a last, partial window counts if it starts before the end padding.
Window with_ceil_mode(Window window);

/// Clips [batch, time, frame...], padded and cropped in time so that `window` needs no padding.
Tensor pad_in_time(const Tensor& clips, const Window& window, const Tensor& fill);

}  // namespace pl
