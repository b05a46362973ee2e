#pragma once

#include "apps/daemon/core/inbox.h"
#include "apps/net/event_loop.h"

namespace pl {

/// One stream's visit to a worker. The event loop fills it in and hands it over, and leaves it and the stream
/// alone until `done`. That is why streams need no locks.
class Turn {
 public:
  ReloadableStream* stream = nullptr;
  Orders orders;
  /// The frames of the first input that a turn may span. It also bounds a flush, and a successor's catching
  /// up.
  Frames allowance = 0;
  /// The steps of a reload, which come before the orders. See ReloadableStream.
  bool abandons_successor = false;
  std::shared_ptr<const Plan> next_plan;
  std::unique_ptr<ResumableStream> successor;
  bool cuts_over = false;
  /// The state is not saved if the turn ends in a fade.
  bool saves = false;
  /// A recording needs the state in which each new plan takes over.
  bool saves_new_plan = false;
  Task done;

  /// The input frames that it processed.
  Frames frames = 0;
  std::vector<Message> messages;
  /// For the log, in the first turn in which the stream has any.
  std::vector<std::string> warnings;
  /// The state before the orders, from which to make the successor for `next_plan`.
  std::optional<SavedState> saved_for_successor;
  /// The state after them.
  std::optional<SavedState> saved;
  /// Whether a new plan is now in sole charge.
  bool has_new_plan = false;
  std::optional<Refusal> failure;
  /// Its share of the worker's time.
  double seconds = 0;

  bool has_reload_step() const { return abandons_successor || next_plan || successor || cuts_over; }
  /// The frames that its work spanned, where a stretch of a flush counts like input.
  Frames span() const { return stream->is_flushed() ? allowance : frames; }

  /// What a worker does before and after it advances the streams that are due.
  void begin();
  void finish();

 private:
  void add_output(Index output, ReloadableStream::Output result);

  std::shared_ptr<const Plan> first_plan_;
  bool had_warnings_ = false;
};

}  // namespace pl
