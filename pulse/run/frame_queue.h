#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/buffer.h"
#include "engine/op.h"

namespace pl {

/// Frames on their way to or from a stream. Both the frames and the room after them are contiguous. Only
/// `reserve` and `append` allocate.
class FrameQueue {
 public:
  FrameQueue(Index frame_bytes, Frames capacity)
      : frame_bytes_(frame_bytes), capacity_(capacity), memory_(checked_product(frame_bytes, capacity)) {}

  Index frame_bytes() const { return frame_bytes_; }

  Frames size() const { return end_ - begin_; }
  const std::byte* front() const { return memory_.data() + begin_ * frame_bytes_; }
  /// Popped frames never take up more space than those that are left.
  void pop(Frames frames) {
    begin_ += frames;
    if (begin_ >= size()) compact();
  }

  Frames room() const { return capacity_ - end_; }
  std::byte* back() { return memory_.data() + end_ * frame_bytes_; }
  /// Takes in frames that were written at `back`.
  void push(Frames frames) { end_ += frames; }

  /// Turns the space of popped frames into room.
  void compact() {
    if (begin_ > 0 && size() > 0) std::memmove(memory_.data(), front(), size() * frame_bytes_);
    end_ -= std::exchange(begin_, 0);
  }

  /// Grows, unless there is room for `frames` more.
  void reserve(Frames frames) {
    if (room() >= frames) return;
    FrameQueue larger(frame_bytes_, std::max(capacity_, 2 * size() + frames));
    larger.append(front(), size());
    *this = std::move(larger);
  }

  void append(const void* data, Frames frames) {
    reserve(frames);
    std::copy_n(static_cast<const std::byte*>(data), frames * frame_bytes_, back());
    push(frames);
  }

 private:
  Index frame_bytes_;
  Frames capacity_;
  Buffer memory_;
  Frames begin_ = 0;
  Frames end_ = 0;
};

}  // namespace pl
