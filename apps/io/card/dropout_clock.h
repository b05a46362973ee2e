#pragma once

#include <algorithm>
#include <chrono>

namespace pl {

/// Tells dropouts from the times of a card's callbacks, for the back ends that do not report them.
class DropoutClock {
 public:
  using Seconds = std::chrono::duration<double>;

  /// The card's queues let the callback fall behind by `slack`.
  DropoutClock(Seconds block_time, Seconds slack) : block_time_(block_time), slack_(slack) {}

  /// Call it once a block.
  bool has_dropped(Seconds since_last_block) {
    // A card's clock is never quite the computer's, and the difference must not add up.
    constexpr double kSlowestCard = 1.01;
    behind_ = std::max(behind_ + since_last_block - kSlowestCard * block_time_, Seconds{});
    if (behind_ <= slack_) return false;
    behind_ = {};
    return true;
  }

 private:
  Seconds block_time_;
  Seconds slack_;
  Seconds behind_{};
};

}  // namespace pl
