#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "pulse/time/length.h"
#include "pulse/time/ratio.h"

namespace pl {

/// Says how many frames of a value are due at each tick. A tick is one frame of the fastest input.
///
/// A stream must give the frames that the whole clip would give, as early as it can, without knowing where
/// the clip ends. Adding up each layer's delay does not do that, since models pad both sides and then trim.
/// So a clock keeps two counts, each a function of the same two counts of the clock that it follows:
///
///  - `length`: how many frames the value would have if the signal ended at this tick;
///  - `due`: how many of those can be computed now, because all their taps have arrived.
///
/// Take a conv of 3 taps, padded by 2 on both sides, and then a crop of its last 2 frames, which is how
/// PyTorch users write a causal conv:
///
///     tick                 1  2  3  4
///     conv    length       3  4  5  6     the last 2 read the padding at the end,
///             due          1  2  3  4     so they must wait for it
///     crop    length       1  2  3  4
///             due          1  2  3  4     it never wants those 2, so it has no delay
///
/// Neither count ever falls, and due <= length, so a frame that has left is never taken back. A pulse
/// computes just the frames that fell due in it, which is why any chunk size gives the same frames. A clock
/// follows only earlier ones, so one pass reads them all. Values that keep the same time share a clock, and
/// a network of causal convs has one in all.
struct Clock {
  enum class Kind { Input, Window, Join, WholeStream };

  Kind kind = Kind::Input;
  /// The earlier clocks that this one follows. For an input, `source` is the input's number.
  int source = 0;
  int other = 0;
  /// Frames a tick. Zero for a whole-stream result.
  Ratio rate;
  /// As in TimeRule. Only counts matter here, so the window is reduced to one tap, with the rest of its
  /// extent taken off its pads. Windows that count alike then compare equal.
  Window window;
  Frames least_to_start = 0;
  Frames least_to_end = 0;
  std::optional<Length> length;

  bool operator==(const Clock&) const = default;

  /// For a window clock: its length, given its source's and the fastest input's.
  Frames length_after(Frames source_length, Frames ticks) const noexcept {
    if (source_length < least_to_start) return 0;
    if (length) {
      const Frames wanted = length->frames_at(ticks);
      return window.pad_after > 0 ? wanted : std::min(wanted, window.ready(source_length));
    }
    return source_length < least_to_end ? window.ready(source_length) : window.length(source_length);
  }
};

/// A clock's reading on a signal that has not ended.
struct Count {
  /// Frames that can leave: their inputs are there, and they will exist however the signal goes on.
  Frames due = 0;
  /// The length that the value would have if the signal ended now.
  Frames length = 0;
};

/// Reads every clock at `tick`. Whole-stream clocks stay at zero.
inline void read_clocks(std::span<const Clock> clocks, Frames tick, Count* counts) noexcept {
  for (std::size_t i = 0; i < clocks.size(); ++i) {
    const Clock& clock = clocks[i];
    Count& count = counts[i];
    switch (clock.kind) {
      case Clock::Kind::Input: count.due = count.length = clock.rate.ceil_of(tick); break;
      case Clock::Kind::Window: {
        const Count source = counts[clock.source];
        count.length = clock.length_after(source.length, tick);
        count.due =
            source.due < clock.least_to_start ? 0 : std::min(clock.window.ready(source.due), count.length);
        break;
      }
      case Clock::Kind::Join:
        count = {std::min(counts[clock.source].due, counts[clock.other].due),
                 std::min(counts[clock.source].length, counts[clock.other].length)};
        break;
      case Clock::Kind::WholeStream: count = {}; break;
    }
  }
}

/// Fills in the length of every other clock from those of the inputs, which come first in `lengths`.
inline void derive_lengths(std::span<const Clock> clocks, Frames ticks, Frames* lengths) noexcept {
  for (std::size_t i = 0; i < clocks.size(); ++i) {
    const Clock& clock = clocks[i];
    switch (clock.kind) {
      case Clock::Kind::Input: break;
      case Clock::Kind::Window: lengths[i] = clock.length_after(lengths[clock.source], ticks); break;
      case Clock::Kind::Join: lengths[i] = std::min(lengths[clock.source], lengths[clock.other]); break;
      case Clock::Kind::WholeStream: lengths[i] = std::min<Frames>(lengths[clock.source], 1); break;
    }
  }
}

}  // namespace pl
