#pragma once

#include <atomic>
#include <optional>

#include "pulse/plan/ramp.h"

namespace pl {

/// Carries a parameter's next value from any one thread to the thread that pushes. Neither ever waits, and
/// a value that was not collected in time gives way to the newer one.
class Mailbox {
 public:
  void post(double value, Frames ramp) noexcept {
    status_ = kWriting;
    value_ = value;
    ramp_ = ramp;
    status_ = kWriting - ++posts_;
  }

  /// Starts the change that waits, if one does, at frame `now`.
  void deliver(Ramp& ramp, Frames now) noexcept {
    Frames post = status_;
    if (post >= kWriting) return;
    const Ramp next{now, ramp_, ramp.at(now - 1), value_};
    // If this fails, a newer post may have torn what was read, and the next push collects that one.
    if (status_.compare_exchange_strong(post, now)) ramp = next;
  }

  /// Makes `ramp` the last change.
  void restore(const Ramp& ramp) noexcept {
    value_ = ramp.to;
    status_ = ramp.start;
  }

  /// Renumbers the last change for a signal that starts again.
  void rewind() noexcept {
    if (Frames frame = status_; frame > 0) status_.compare_exchange_strong(frame, 0);
  }

  double value() const noexcept { return value_; }
  std::optional<Frames> delivered_at() const noexcept {
    const Frames frame = status_;
    return frame < 0 ? std::nullopt : std::optional(frame);
  }

 private:
  static constexpr Frames kWriting = -1;

  /// The frame of the last delivery, or kWriting, or below that the number of the post that waits.
  std::atomic<Frames> status_ = 0;
  std::atomic<Frames> posts_ = 0;
  std::atomic<double> value_ = 0;
  std::atomic<Frames> ramp_ = 0;
};

}  // namespace pl
