#pragma once

#include <optional>

#include "engine/op.h"

namespace pl {

/// What the frames of a value stand for, if they are not a signal.
enum class EventKind { None, Points, Spans };

/// Something that happened at frame `start` of a detector's input, or in its frames [start, end).
struct Event {
  Frames start;
  Frames end;
  double value;
};

// A detector gives one frame for each that it reads, and one more at flush. A frame is all zeros, or tells of
// an event: [flag, frames since its start, frames since its end, value]. Counting back from the frame keeps
// the numbers exact in float32, however old the stream. The flag is 1, plus 1 for each whole kLongAgo that
// has been taken off the frames since the start. With several channels, a frame has four such numbers for
// each.

constexpr Index kEventFrameSize = 4;
constexpr Frames kLongAgo = 1 << 24;

template <class T>
void write_event(const std::optional<Event>& event, Frames t, T* frame) noexcept {
  const Event told = event.value_or(Event{t, t, 0});
  const Frames flag = event ? 1 + (t - told.start) / kLongAgo : 0;
  frame[0] = static_cast<T>(flag);
  frame[1] = static_cast<T>((t - told.start) % kLongAgo);
  frame[2] = static_cast<T>(t - told.end);
  frame[3] = static_cast<T>(told.value);
}

/// The event that frame number `t` tells of.
template <class T>
std::optional<Event> read_event(const T* frame, Frames t) noexcept {
  if (frame[0] == 0) return std::nullopt;
  const Frames age = (static_cast<Frames>(frame[0]) - 1) * kLongAgo + static_cast<Frames>(frame[1]);
  return Event{t - age, t - static_cast<Frames>(frame[2]), frame[3]};
}

/// Calls `visit(t, channel, event)` for each event in `count` frames, of which the first is number `first`.
template <class Visit>
void for_each_event(const FrameType& type, const void* frames, Frames first, Frames count, Visit&& visit) {
  const Index channels = type.size() / kEventFrameSize;
  with_type(type.dtype, [&]<class T>(T) {
    const T* frame = static_cast<const T*>(frames);
    for (Frames t = first; t < first + count; ++t) {
      for (Index channel = 0; channel < channels; ++channel, frame += kEventFrameSize) {
        if (const std::optional<Event> event = read_event(frame, t)) visit(t, channel, *event);
      }
    }
  });
}

}  // namespace pl
