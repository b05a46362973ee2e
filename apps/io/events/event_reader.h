#pragma once

#include "apps/io/signal_writer.h"

namespace pl {

/// Picks the events out of a detector's frames as they go by.
class EventReader {
 public:
  explicit EventReader(const SignalLayout& layout)
      : dtype_(layout.type.dtype),
        channels_(layout.type.size() / kEventFrameSize),
        length_(layout.first_frame) {}

  /// Above 1 if a mono pipeline runs once for each channel of a file.
  Index channels() const { return channels_; }
  /// The frames so far.
  Frames length() const { return length_; }

  /// Calls `visit(channel, event)` for each event in the next `count` frames.
  template <class Visit>
  void read(const std::byte* frames, Frames count, Visit&& visit) {
    with_type(dtype_, [&]<class T>(T) {
      const T* frame = reinterpret_cast<const T*>(frames);
      for (const Frames end = length_ + count; length_ < end; ++length_) {
        for (Index channel = 0; channel < channels_; ++channel, frame += kEventFrameSize) {
          if (const std::optional<Event> event = read_event(frame, length_)) visit(channel, *event);
        }
      }
    });
  }

 private:
  DType dtype_;
  Index channels_;
  Frames length_;
};

}  // namespace pl
