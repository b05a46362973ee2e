#pragma once

#include <algorithm>
#include <cstring>
#include <optional>

#include "pulse/plan/step.h"

namespace pl {

/// A delay line: where a value's recent frames are kept. Its producer writes each pulse's frames in one
/// piece, straight into the line, and readers read them in place. So no kernel ever deals with a wrap-around.
///
/// A long history would be too dear to slide at every pulse, so it is a mirrored ring. The ring has
/// `capacity` slots, and `mirror` more follow its end. Between steps, slot capacity + i holds the same frame
/// as slot i. Any run of mirror + 1 frames is then contiguous, wherever in the ring it begins.
///
/// With a history of 5 and pulses of 3, the capacity is 8 and the mirror 2. Frames 6, 7 and 8 are written in
/// one piece from slot 6, running into the mirror, and `close` copies frame 8 back to slot 0:
///
///     slot      0  1  2  3  4  5  6  7 | 8  9
///     frame     8  1  2  3  4  5  6  7 | 8  1
///
/// The next pulse writes frames 9, 10 and 11 from slot 1, and `close` copies frame 9 out to slot 9. A tap
/// that wants frames 7, 8 and 9 then reads slots 7, 8 and 9. Only the mirror's frames are ever copied, once a
/// lap.
struct Line {
  enum class Kind {
    Constant,  ///< One frame, in the plan.
    Scratch,   ///< No reader looks back, so the frames live in the workspace for part of a pulse.
    Sliding,   ///< Less history than a pulse: it moves to the front before new frames are written.
    Ring,      ///< A ring whose start is mirrored past its end, so that no read or write has to wrap.
    Held,      ///< The one frame of a whole-stream result, kept up to date as the signal goes by.
  };

  Kind kind = Kind::Scratch;
  int clock = 0;
  Index frame_bytes = 0;
  /// The frames kept from earlier pulses.
  Frames history = 0;
  /// The history, and room for one pulse.
  Frames capacity = 0;
  Frames mirror = 0;
  /// How many of its last frames a stream that resumes from saved state must rebuild: those that its readers
  /// will look back on, and those that they read in rebuilding their own lines.
  Frames replayed = 0;
  /// For an input, as in Port. The line then keeps at least one frame, which saved state thus has too.
  bool holds_last_finite = false;
  /// In the stream's memory, or for scratch in the workspace.
  Index offset = 0;
  FrameType type;
  /// A constant's value, or the frame that stands before and after the signal as padding.
  std::optional<Tensor> fill;

  Index bytes() const { return round_up(checked_product(capacity + mirror, frame_bytes), kAlignment); }

  void write_fill(std::byte* frames, Frames count) const noexcept {
    for (Frames t = 0; t < count; ++t) std::memcpy(frames + t * frame_bytes, fill->bytes(), frame_bytes);
  }

  /// Makes room for a pulse's frames, and returns where they go.
  std::byte* open(LineView& view, const Advance& advance) const noexcept {
    if (kind == Kind::Scratch) view.origin = advance.first;
    if (kind == Kind::Held) return view.base;
    if (kind == Kind::Sliding && advance.first + advance.due - view.origin > capacity) {
      std::memmove(view.base, view.frame(advance.first - history), history * frame_bytes);
      view.origin = advance.first - history;
    }
    return view.base + (advance.first - view.origin) * frame_bytes;
  }

  /// Completes the pulse's frames, once the real ones are written.
  [[gnu::always_inline]] void close(LineView& view, const Advance& advance) const noexcept {
    const Frames begin = advance.first - view.origin;
    if (advance.count < advance.due && fill) [[unlikely]] {
      write_fill(view.base + (begin + advance.count) * frame_bytes, advance.due - advance.count);
    }
    if (kind != Kind::Ring) return;
    const Frames end = begin + advance.due;
    if (begin < mirror) copy(view, capacity + begin, begin, std::min(end, mirror) - begin);
    if (end > capacity) copy(view, 0, capacity, end - capacity);
    if (end >= capacity) view.origin += capacity;
  }

 private:
  void copy(const LineView& view, Frames to, Frames from, Frames count) const noexcept {
    std::memcpy(view.base + to * frame_bytes, view.base + from * frame_bytes, count * frame_bytes);
  }
};

}  // namespace pl
