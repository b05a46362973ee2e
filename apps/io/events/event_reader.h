#pragma once

#include "apps/io/signal_writer.h"

namespace pl {

/// Picks the events out of a detector's frames as they go by.
class EventReader {
 public:
  explicit EventReader(const SignalLayout& layout) : type_(layout.type), length_(layout.first_frame) {}

  Index channels() const { return type_.size() / kEventFrameSize; }
  /// The frames so far.
  Frames length() const { return length_; }

  /// The next frame has this number.
  void renumber(Frames next) { length_ = next; }

  /// Calls `visit(channel, event)` for each event in the next `count` frames.
  template <class Visit>
  void read(const std::byte* frames, Frames count, Visit&& visit) {
    for_each_event(type_, frames, length_, count,
                   [&](Frames, Index channel, const Event& event) { visit(channel, event); });
    length_ += count;
  }

 private:
  FrameType type_;
  Frames length_;
};

}  // namespace pl
