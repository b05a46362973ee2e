#pragma once

#include "apps/daemon/core/pipelines/served.h"
#include "apps/daemon/core/work/turn.h"

namespace pl {

/// Tells whoever issued it, by its deleter, that every holder has let go.
using ReloadTicket = std::shared_ptr<void>;

/// Asks a stream to move to another revision.
struct ReloadOrder {
  ServedPtr served;
  /// Held until the new plan is warmed, or the stream is known to stay on the old.
  ReloadTicket until_warmed;
  /// Held for as long as the stream has both plans.
  ReloadTicket until_done;
  /// There is no memory for both plans, so the stream changes over as soon as it can, with no crossfade.
  bool is_hurried = false;
};

/// The event loop's side of one stream's reloads: which step of ReloadableStream's four comes next.
class StreamReload {
 public:
  /// It replaces any order that has not begun to fade.
  void request(ReloadOrder order) { waiting_ = std::move(order); }
  /// Drops all orders and their tickets.
  void cancel() { *this = {}; }

  /// Adds the next step to a turn that is being made for `stream`. A stream that `is_quiet` has had no input
  /// for a while, so nobody could hear a crossfade, and waiting for one would only hold memory.
  void plan_turn(const ReloadableStream& stream, bool is_quiet, Turn& turn);

  /// Tells one reload's warm-up from that of a later one.
  Index attempt() const { return attempt_; }
  bool is_warming(Index attempt) const { return stage_ == Stage::Warming && attempt == attempt_; }
  /// `successor` is null if the warm-up failed.
  void finish_warming(std::unique_ptr<ResumableStream> successor);
  /// The new plan has taken over. Returns its revision.
  ServedPtr finish();

  bool is_idle() const { return !waiting_ && stage_ == Stage::None; }
  /// The revision that the stream is moving to, or null.
  const ServedPtr& next() const { return active_.served; }

 private:
  enum class Stage { None, Warming, Warmed, Failed, Adopted };

  void begin(ReloadOrder order, const ReloadableStream& stream, Turn& turn);

  std::optional<ReloadOrder> waiting_;
  ReloadOrder active_;
  Stage stage_ = Stage::None;
  Index attempt_ = 0;
  std::unique_ptr<ResumableStream> successor_;
};

}  // namespace pl
