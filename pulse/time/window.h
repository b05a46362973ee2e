#pragma once

#include "engine/op.h"

namespace pl {

/// A window sliding along an axis, usually time. Output frame t reads the input frames
/// start(t) + k * dilation, for 0 <= k < taps; those outside the input are padding. A negative pad crops.
struct Window {
  Frames taps = 1;
  Frames stride = 1;
  Frames dilation = 1;
  Frames pad_before = 0;
  Frames pad_after = 0;
  /// The window moves on by `stride` input frames for each `upsample` output frames.
  Frames upsample = 1;

  /// Frames from the first tap to the last, inclusive.
  constexpr Frames extent() const { return (taps - 1) * dilation + 1; }

  /// The first input frame that output frame `t` reads.
  constexpr Frames start(Frames t) const {
    // Given `== 1`, a compiler drops the test and always divides, which is slow.
    return (upsample <= 1 ? t * stride : t * stride / upsample) - pad_before;
  }

  /// Output frames that can be computed once `received` input frames have arrived.
  constexpr Frames ready(Frames received) const {
    const Frames positions = pad_before + received - extent() + 1;
    if (positions <= 0) return 0;
    return stride <= 1 ? positions * upsample : (positions * upsample + stride - 1) / stride;
  }

  /// Output frames from a whole input of `input_length`.
  constexpr Frames length(Frames input_length) const { return ready(input_length + pad_after); }

  constexpr bool reads_padding() const { return pad_before > 0 || pad_after > 0; }
  constexpr bool is_identity() const { return *this == Window{.dilation = dilation}; }
  constexpr bool operator==(const Window&) const = default;
};

}  // namespace pl
