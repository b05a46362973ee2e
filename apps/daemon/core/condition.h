#pragma once

#include "apps/daemon/core/work/turn.h"

namespace pl {

/// How the machine behind a stream is doing: its alarms, its last value, and when it was last heard. It
/// follows the stream's turns on the event loop, so reports may read it at any time.
class Condition {
 public:
  /// The first few values of a frame.
  struct LastValue {
    bool is_input = false;
    Index port = 0;
    std::vector<double> values;
  };

  /// The segments that a resumed stream has open were told before it was saved.
  explicit Condition(const ReloadableStream& stream);

  /// Takes in a finished turn, and puts an Activity among its messages for each segment that began or ended.
  void follow(Turn& turn);

  const Alarms::Open& alarms() const { return alarms_.open(); }
  /// Of the first output that is a signal, or else of the first input.
  const std::optional<LastValue>& last_value() const { return last_value_; }
  std::optional<Moment> last_heard() const { return last_heard_; }

 private:
  void note_last_value(bool is_input, Index port, const FrameType& type, const FrameBlock& frames);

  Alarms alarms_;
  std::optional<LastValue> last_value_;
  std::optional<Moment> last_heard_;
};

}  // namespace pl
