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
  /// Steps of a reload: make a Warmup for this plan; take in the warmed leg; give the reload up.
  std::shared_ptr<const Plan> prepare_for;
  std::unique_ptr<Leg> successor;
  bool abandons_successor = false;
  /// A checkpoint waits for the end of a fade, unless this cuts it short.
  bool saves = false;
  bool cuts_fade = false;
  /// A recording needs the state in which each new plan takes over.
  bool saves_new_leg = false;
  Task done;

  /// The input as the plan got it, and how much of it there was.
  std::vector<std::string> inputs;
  Frames frames = 0;
  std::vector<Message> messages;
  /// For the log, in the first turn in which the stream has any.
  std::vector<std::string> warnings;
  std::optional<Warmup> warmup;
  std::optional<SavedState> saved;
  /// Whether a new plan is now in sole charge.
  bool has_new_leg = false;
  std::optional<Refusal> failure;
  /// Its share of the worker's time.
  double seconds = 0;

  /// What a worker does before and after it pushes the legs.
  std::vector<Leg*> begin();
  void finish();

 private:
  void add_output(Index output, ReloadableStream::Block block);

  std::shared_ptr<const Plan> first_plan_;
  bool had_warnings_ = false;
};

}  // namespace pl
