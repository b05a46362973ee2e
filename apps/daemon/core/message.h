#pragma once

// What a stream tells its client and its observers, whatever the transport.

#include <chrono>
#include <variant>

#include "apps/daemon/core/refusal.h"
#include "apps/io/events/alarms.h"
#include "apps/reload/reloadable_stream.h"

namespace pl {

using Moment = std::chrono::steady_clock::time_point;
inline Moment now() { return std::chrono::steady_clock::now(); }
inline double seconds_between(Moment from, Moment to) {
  return std::chrono::duration<double>(to - from).count();
}

/// An event, and the output frame that told of it.
struct ReportedEvent {
  Frames at;
  Event event;
  Index channel = 0;
};

/// Frames [start, end) of an output: the frames in the plan's precision, or the events that they tell of.
struct OutputBlock {
  Index output = 0;
  Frames start = 0;
  Frames end = 0;
  FrameBlock frames;
  std::vector<ReportedEvent> events;
};

struct ParameterChange {
  std::string name;
  double value = 0;
  Frames ramp = 0;
  /// The input frame at which it began.
  Frames frame = 0;
};

struct Reload {
  Changeover changeover;
  Index revision = 0;
};

struct Problem {
  Refusal refusal;
  /// If so, this is the last message.
  bool is_fatal = false;
  /// The input frames that had been processed.
  Frames frame = 0;
};

/// The last message after a flush.
struct End {
  Frames frame = 0;
  std::vector<Frames> lengths;
  Index non_finite = 0;
  bool is_too_short = false;
  Index restarts = 0;
  Index non_finite_outputs = 0;
};

using Message = std::variant<OutputBlock, Activity, ParameterChange, Reload, Problem, End>;

inline bool is_last(const Message& message) {
  const auto* problem = std::get_if<Problem>(&message);
  return problem != nullptr ? problem->is_fatal : std::holds_alternative<End>(message);
}

/// The far end of a stream, such as a WebSocket, or an observer of one. All calls are on the event loop, and
/// none may call back into the stream.
class StreamClient {
 public:
  virtual ~StreamClient() = default;

  /// While this is false a client's messages wait, and soon its stream does. Call `LiveStream::advance` when
  /// that changes. An observer holds nothing up: it misses those messages.
  virtual bool has_room() const = 0;
  /// After a message that `is_last`, the stream has let go of this client, which must leave it alone.
  virtual void deliver(const Message& message, const Plan& plan) = 0;
  /// The stream has room for input.
  virtual void on_room() {}
  /// Whether it has taken any bytes since this was last asked, though perhaps too few to make room.
  virtual bool is_reading() { return false; }
  /// Such a client is never dismissed as idle or stalled. It sees to the end of its stream itself.
  virtual bool is_patient() const { return false; }
  /// Whether it may connect again, and ask for results that were sent but did not reach it.
  virtual bool may_ask_again() const { return true; }
  /// Such a client replays its input after a crash, so a checkpoint must cover exactly what it has written.
  virtual bool keeps_log() const { return false; }
  /// For such a client: a checkpoint is about to be written. The result is called once it has been.
  virtual std::function<void()> on_checkpoint() { return nullptr; }
  /// For an observer: the input that was processed from frame `start` on.
  virtual void on_input(const InputBlock& /*block*/, Frames /*start*/, const Plan& /*plan*/) {}
};

}  // namespace pl
