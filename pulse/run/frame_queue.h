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
  /// Frames that are no longer held never take up more space than those that are.
  void pop(Frames frames) {
    begin_ += frames;
    if (begin_ - history() >= history() + size()) compact();
  }

  /// From now on, the last `frames` that were popped stay readable, just before `front`.
  void keep_history(Frames frames) { most_history_ = frames; }
  Frames history() const { return std::min(begin_, most_history_); }

  Frames room() const { return capacity_ - end_; }
  std::byte* back() { return memory_.data() + end_ * frame_bytes_; }
  /// Takes in frames that were written at `back`.
  void push(Frames frames) { end_ += frames; }

  /// Turns the space of popped frames into room.
  void compact() {
    if (begin_ > history()) move_to(memory_.data());
  }

  /// Grows, unless there is room for `frames` more.
  void reserve(Frames frames) {
    if (room() >= frames) return;
    const Frames wanted = 2 * (history() + size()) + frames;
    if (wanted <= capacity_) return compact();
    Buffer larger(checked_product(frame_bytes_, wanted));
    move_to(larger.data());
    memory_ = std::move(larger);
    capacity_ = wanted;
  }

  void append(const void* data, Frames frames) {
    reserve(frames);
    std::copy_n(static_cast<const std::byte*>(data), frames * frame_bytes_, back());
    push(frames);
  }

 private:
  void move_to(std::byte* target) {
    const Frames dropped = begin_ - history();
    if (end_ > dropped)
      std::memmove(target, memory_.data() + dropped * frame_bytes_, (end_ - dropped) * frame_bytes_);
    begin_ -= dropped;
    end_ -= dropped;
  }

  Index frame_bytes_;
  Frames capacity_;
  Buffer memory_;
  Frames begin_ = 0;
  Frames end_ = 0;
  Frames most_history_ = 0;
};

}  // namespace pl
