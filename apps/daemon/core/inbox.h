#pragma once

#include <deque>

#include "apps/daemon/core/message.h"
#include "config/tensors/element_type.h"

namespace pl {

/// Input as it came. With several inputs, each group holds the first one's frames, then the second's, and so
/// on.
struct Samples {
  ElementType type;
  /// Whole groups.
  std::string bytes;
  Frames frames = 0;
  Moment arrival;
};

/// What a client has asked for in one stretch: changes, then samples, then perhaps the end.
struct Orders {
  std::vector<ParameterChange> changes;
  std::vector<Samples> samples;
  bool flush = false;
};

/// A stream's input and parameter changes, waiting in the order in which they came.
class Inbox {
 public:
  Inbox(const Plan& plan, Frames position);

  /// The bytes may be cut anywhere.
  void add_samples(std::string_view bytes, ElementType type);
  void add_change(ParameterChange change);
  void add_flush() { flush_ = true; }
  /// Drops the start of a frame that was never finished, and returns its size.
  Index drop_fragment() { return std::ssize(std::exchange(fragment_, {})); }
  void clear();

  /// The frames that have been added since the start of the signal.
  Frames position() const { return position_; }
  Index bytes() const { return bytes_; }
  bool is_empty() const { return queue_.empty() && !flush_; }

  /// The oldest orders, with about `most` frames at most.
  Orders take(Frames most);

 private:
  Frames group_frames_;
  Index group_values_ = 0;
  std::string fragment_;
  std::deque<std::variant<Samples, ParameterChange>> queue_;
  bool flush_ = false;
  Frames position_;
  Index bytes_ = 0;
};

/// The bytes of each of the plan's inputs, in its precision.
std::vector<std::string> decode_samples(const Plan& plan, const std::vector<Samples>& samples);

}  // namespace pl
