#include "apps/daemon/core/stream_reload.h"

#include "apps/reload/reload_rules.h"

namespace pl {

void StreamReload::plan_turn(const ReloadableStream& stream, bool is_quiet, Turn& turn) {
  if (stream.is_fading()) {
    // A fade ends only when more input comes, and nobody should wait for that.
    if (waiting_) waiting_->until_warmed.reset();
    turn.cuts_over = is_quiet && !stream.is_flushed();
    return;
  }
  if (stream.is_flushed()) return cancel();
  if (waiting_ && waiting_->served != active_.served)
    return begin(*std::exchange(waiting_, std::nullopt), stream, turn);
  if (stage_ == Stage::Warming) return;
  waiting_.reset();

  if (stage_ == Stage::Warmed) {
    turn.successor = std::move(successor_);
    stage_ = Stage::Adopted;
  } else if (stage_ == Stage::Failed) {
    turn.abandons_successor = true;
    finish();
  }
  if (stage_ != Stage::Adopted || stream.backlog() > 0) return;
  turn.cuts_over = active_.is_hurried || stream.position() == 0 || (is_quiet && stream.is_successor_ready());
}

void StreamReload::begin(ReloadOrder order, const ReloadableStream& stream, Turn& turn) {
  turn.abandons_successor = finish() != nullptr;
  const Plan& plan = *order.served->plan;
  if (is_same_pipeline(*stream.plan(), plan) || !can_follow(*stream.plan(), plan)) return;
  turn.next_plan = order.served->plan;
  active_ = std::move(order);
  stage_ = Stage::Warming;
  ++attempt_;
}

void StreamReload::finish_warming(std::unique_ptr<ResumableStream> successor) {
  stage_ = successor ? Stage::Warmed : Stage::Failed;
  successor_ = std::move(successor);
  active_.until_warmed.reset();
}

ServedPtr StreamReload::finish() {
  stage_ = Stage::None;
  successor_.reset();
  return std::exchange(active_, {}).served;
}

}  // namespace pl
