#pragma once

#include <deque>

#include "apps/daemon/core/message.h"
#include "config/tensors/element_type.h"

namespace pl {

/// What a client has asked for in one stretch: changes, then frames, then perhaps the end.
struct Orders {
  std::vector<ParameterChange> changes;
  std::vector<InputBlock> blocks;
  /// When the first block came.
  Moment arrival;
  bool flush = false;
};

/// A stream's input and parameter changes, waiting in the order in which they came.
class Inbox {
 public:
  Inbox(const Plan& plan, Frames position);

  /// Decodes samples into frames of the plan's precision. The bytes may be cut anywhere. With several inputs,
  /// each group holds the first one's frames, then the second's, and so on.
  void add_samples(std::string_view bytes, ElementType type);
  void add_change(ParameterChange change);
  void add_flush();
  /// Drops the start of a frame that was never finished, and returns its size.
  Index drop_fragment() { return std::ssize(std::exchange(fragment_, {})); }
  void clear();

  /// The frames that have been added since the start of the signal.
  Frames position() const { return position_; }
  /// The memory that it holds.
  Index bytes() const { return bytes_; }
  bool is_empty() const { return queue_.empty(); }
  /// Whether a flush has been added, even if it has since been taken.
  bool is_flushed() const { return is_flushed_; }

  /// When something was last added, or `touch` was called.
  Moment last_activity() const { return last_activity_; }
  void touch() { last_activity_ = now(); }

  /// The oldest orders, with about `most` frames at most.
  Orders take(Frames most);

 private:
  struct Samples {
    InputBlock block;
    Moment arrival;
  };
  struct Flush {};
  /// One input's part of a group.
  struct Share {
    Frames frames;
    FrameType type;
  };

  void add_groups(std::string_view bytes, ElementType type);

  Frames group_frames_;
  Index group_values_ = 0;
  std::vector<Share> shares_;
  std::string fragment_;
  std::deque<std::variant<Samples, ParameterChange, Flush>> queue_;
  bool is_flushed_ = false;
  Frames position_;
  Index bytes_ = 0;
  Moment last_activity_ = now();
};

}  // namespace pl
