#pragma once

#include <cstring>
#include <utility>

#include "engine/buffer.h"
#include "engine/op.h"

namespace pl {

/// Frames on their way between a file and a stream. Both the frames and the room after them are contiguous.
class FrameQueue {
 public:
  FrameQueue(Index frame_bytes, Frames capacity)
      : frame_bytes_(frame_bytes), capacity_(capacity), memory_(checked_product(frame_bytes, capacity)) {}

  Frames size() const { return end_ - begin_; }
  const std::byte* front() const { return memory_.data() + begin_ * frame_bytes_; }
  void pop(Frames frames) { begin_ += frames; }

  Frames room() const { return capacity_ - end_; }
  std::byte* back() { return memory_.data() + end_ * frame_bytes_; }
  /// Takes in frames that were written at `back`.
  void push(Frames frames) { end_ += frames; }

  /// Turns the space of popped frames into room.
  void compact() {
    std::memmove(memory_.data(), front(), size() * frame_bytes_);
    end_ -= std::exchange(begin_, 0);
  }

 private:
  Index frame_bytes_;
  Frames capacity_;
  Buffer memory_;
  Frames begin_ = 0;
  Frames end_ = 0;
};

}  // namespace pl
