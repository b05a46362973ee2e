#pragma once

#include <atomic>
#include <vector>

#include "engine/op.h"

namespace pl {

/// The latest frames of a signal, which one thread writes and any may read. The writer never waits, so a
/// reader that falls a whole ring behind finds its frames gone.
class FrameRing {
 public:
  FrameRing(Index channels, Frames capacity)
      : channels_(channels), capacity_(capacity), samples_(checked_product(channels, capacity)) {}

  Index channels() const noexcept { return channels_; }
  Frames capacity() const noexcept { return capacity_; }
  /// The frames that have been written.
  Frames end() const noexcept { return end_.load(std::memory_order_acquire); }

  /// Takes a buffer for each channel.
  void write(const float* const* channels, Frames count) noexcept {
    const Frames first = end_.load(std::memory_order_relaxed);
    claimed_.store(first + count, std::memory_order_relaxed);
    for_each_sample(first, count, [&](Frames t, Index channel, Index slot) {
      samples_[slot].store(channels[channel][t], std::memory_order_release);
    });
    end_.store(first + count, std::memory_order_release);
  }

  /// Copies frames from before `end`, interleaved. False if the writer has overtaken any of them.
  bool read(Frames first, Frames count, float* frames) const noexcept {
    for_each_sample(first, count, [&](Frames t, Index channel, Index slot) {
      frames[t * channels_ + channel] = samples_[slot].load(std::memory_order_acquire);
    });
    return claimed_.load(std::memory_order_relaxed) - capacity_ <= first;
  }

  /// The same, into one run of `count` samples for each channel.
  bool read_planar(Frames first, Frames count, float* runs) const noexcept {
    for_each_sample(first, count, [&](Frames t, Index channel, Index slot) {
      runs[channel * count + t] = samples_[slot].load(std::memory_order_acquire);
    });
    return claimed_.load(std::memory_order_relaxed) - capacity_ <= first;
  }

 private:
  template <class Visit>
  void for_each_sample(Frames first, Frames count, Visit&& visit) const noexcept {
    Index slot = first % capacity_ * channels_;
    for (Frames t = 0; t < count; ++t) {
      if (slot == std::ssize(samples_)) slot = 0;
      for (Index channel = 0; channel < channels_; ++channel) visit(t, channel, slot++);
    }
  }

  Index channels_;
  Frames capacity_;
  std::vector<std::atomic<float>> samples_;
  /// Moves before the samples are written, so a reader that saw one of those sees this too.
  std::atomic<Frames> claimed_ = 0;
  std::atomic<Frames> end_ = 0;
};

}  // namespace pl
