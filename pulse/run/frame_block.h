#pragma once

#include <algorithm>
#include <memory>
#include <string_view>

#include "engine/op.h"

namespace pl {

/// A run of frames that is filled once and then only read. Copies and slices share its memory, so one block
/// can wait in several queues, and pass between threads, without being copied.
class FrameBlock {
 public:
  FrameBlock() = default;
  /// The frames are not initialised.
  FrameBlock(Index frame_bytes, Frames frames) : frame_bytes_(frame_bytes), size_(frames) {
    const auto memory =
        std::make_shared_for_overwrite<double[]>(ceil_div(frame_bytes * frames, sizeof(double)));
    data_ = {memory, reinterpret_cast<std::byte*>(memory.get())};
  }

  static FrameBlock copy_of(const void* data, Index frame_bytes, Frames frames) {
    FrameBlock block(frame_bytes, frames);
    std::copy_n(static_cast<const std::byte*>(data), frames * frame_bytes, block.data());
    return block;
  }

  Frames size() const { return size_; }
  Index frame_bytes() const { return frame_bytes_; }
  std::byte* data() { return data_.get(); }
  const std::byte* data() const { return data_.get(); }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(data()), static_cast<std::size_t>(size_ * frame_bytes_)};
  }
  /// Keeps `bytes` valid for as long as it is held.
  std::shared_ptr<const void> owner() const { return data_; }

  /// Frames [from, to).
  FrameBlock slice(Frames from, Frames to) const {
    FrameBlock part = *this;
    part.data_ = {data_, data_.get() + from * frame_bytes_};
    part.size_ = to - from;
    return part;
  }

 private:
  std::shared_ptr<std::byte> data_;
  Index frame_bytes_ = 0;
  Frames size_ = 0;
};

}  // namespace pl
