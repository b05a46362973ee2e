#pragma once

#include <deque>

#include "apps/daemon/core/message.h"

namespace pl {

/// A stream's messages, waiting for its client. It can also remember the last frames that were sent, since a
/// connection that drops takes with it whatever was in flight.
class Outbox {
 public:
  /// `positions` are the next frame of each output.
  explicit Outbox(const std::vector<Frames>& positions);

  /// A long block goes in parts, since clients limit the size of a message.
  void add(Message message);
  bool is_empty() const { return unsent_.empty(); }
  const Message& front() const { return unsent_.front(); }
  /// Marks the front as sent. Frames are remembered for a while, up to `most_remembered` bytes.
  void pop(Index most_remembered);
  Index bytes() const { return unsent_bytes_; }

  /// Since when the front has been waiting, or when `touch` was last called.
  Moment last_activity() const { return last_activity_; }
  void touch() { last_activity_ = now(); }

  /// The number of the next frame that the client will get from each output.
  const std::vector<Frames>& positions() const { return next_; }
  /// Moves the first outputs to these frames: forwards, or back as far as is remembered.
  void seek(const std::vector<Frames>& received);

  /// The frames not yet sent travel with a stream's state, and `with_sent` those that are remembered too.
  void save(SavedState& saved, bool with_sent) const;
  void restore(const SavedState& saved, const Plan& plan);

 private:
  struct Sent {
    OutputBlock block;
    Moment time;
  };

  void enqueue(Message message);

  std::deque<Message> unsent_;
  Index unsent_bytes_ = 0;
  std::deque<Sent> sent_;
  Index sent_bytes_ = 0;
  std::vector<Frames> next_;
  /// For each output, the first frame that could still be sent.
  std::vector<Frames> oldest_;
  Moment last_activity_ = now();
};

}  // namespace pl
