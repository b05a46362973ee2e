// A stream's dealings with the other threads: turns at the workers, warming, checkpoints and recording.

#include <fmt/format.h>

#include "apps/daemon/core/live_stream.h"
#include "apps/daemon/log.h"

namespace pl {
namespace {

std::string recording_label(const StreamRequest& request, Index id) {
  return request.key.empty() ? std::to_string(id) : request.key;
}

}  // namespace

LiveStream::LiveStream(Services& services, Index id, StreamRequest request, ServedPtr served, Opening opening)
    : services_(services),
      id_(id),
      request_(std::move(request)),
      served_(std::move(served)),
      stream_(std::move(opening.stream)),
      inbox_(*served_->plan, stream_.position()),
      outbox_(std::move(opening.outbox)),
      memo_(std::move(opening.memo)),
      usage_(*served_->plan),
      position_(stream_.position()) {
  note_parameters();
  if (opening.refusal) {
    log_warning(fmt::format("{}: {}", title(), opening.refusal->what()));
    post(Problem{*opening.refusal});
  }
  if (auto changeover = stream_.take_changeover()) post(Reload{std::move(*changeover), served_->revision});
  if (services_.recorder) {
    recording_ = services_.recorder->begin(served_, recording_label(request_, id_), stream_,
                                           opening.is_resumed ? std::optional(stream_.save()) : std::nullopt);
  }
}

void LiveStream::note_parameters() {
  parameters_ = stream_.leg().plan()->parameters;
  for (Index i = 0; i < std::ssize(parameters_); ++i)
    parameters_[i].value = stream_.leg().state().parameter(i);
}

bool LiveStream::can_take_orders() const {
  // All the input that passes while a successor warms is kept for it, so a greedy stream has to wait.
  const bool is_far_ahead =
      warming_since_ && position_ - *warming_since_ > 16 * input_to_keep(*served_->plan);
  return !inbox_.is_empty() && outbox_.bytes() < services_.queue_bytes && !is_far_ahead;
}

void LiveStream::start_turn() {
  if (stream_.leg().status() != StreamStatus::Open) {
    ticket_.reset();
    return;
  }
  Turn turn;
  if (wanted_) plan_reload(turn);
  turn.successor = std::move(warmed_);
  // A new plan may take over the moment that it is adopted, and its recording must start there.
  const bool has_orders = can_take_orders() && !turn.successor;
  // The next recording begins with the turn after a fade, so short turns leave little between the two.
  const Frames most = next_ && recording_ ? served_->plan->pulse : usage_.frames_a_turn();
  if (has_orders) turn.orders = inbox_.take(most);
  turn.saves = saving_ == Saving::Wanted && is_saveable() && (leaving_ || !stream_.is_fading());
  turn.cuts_fade = turn.saves && leaving_;
  if (!has_orders && !turn.saves && !turn.successor && !turn.prepare_for && !turn.abandons_successor) return;

  turn.stream = &stream_;
  turn.saves_new_leg = services_.recorder != nullptr;
  Turn& submitted = turn_.emplace(std::move(turn));
  submitted.done = [self = shared_from_this(), &submitted] {
    Turn finished = std::move(submitted);
    self->turn_.reset();
    self->finish_turn(std::move(finished));
    self->advance();
  };
  services_.workers.submit(submitted);
}

void LiveStream::finish_turn(Turn turn) {
  if (turn.failure) {
    log_error(fmt::format("{}: {}", title(), turn.failure->what()));
    deliver(/*regardless_of_room=*/true);
    return end(*turn.failure);
  }
  for (const std::string& warning : turn.warnings) log_warning(fmt::format("{}: {}", title(), warning));
  for (const auto& observer : observers_) {
    if (turn.frames > 0 && observer->has_room()) observer->on_input(turn.inputs, position_, *served_->plan);
  }
  if (recording_ && !services_.recorder->write(recording_, turn.messages, std::move(turn.inputs)))
    recording_.reset();
  if (is_gone_) return;

  position_ += turn.frames;
  if (turn.frames > 0) {
    const double latency = seconds_between(turn.orders.samples.front().arrival, now());
    usage_.note_turn(turn.frames, turn.seconds, latency);
    services_.metrics.note_input(request_.pipeline, turn.frames, latency);
  }
  if (turn.frames > 0 || turn.has_new_leg || !turn.orders.changes.empty()) ++edits_;
  for (Message& message : turn.messages) {
    if (auto* reload = std::get_if<Reload>(&message)) reload->revision = next_->revision;
    if (const auto* block = std::get_if<OutputBlock>(&message)) {
      services_.metrics.note_output(
          request_.pipeline, block->events.empty() ? block->end - block->start : std::ssize(block->events));
    }
    if (is_cut_short_ && leaving_ && is_last(message)) message = Problem{*leaving_, true, position_};
    post(std::move(message));
  }
  if (turn.has_new_leg) {
    served_ = std::exchange(next_, nullptr);
    usage_.follow(*served_->plan);
    if (services_.recorder && turn.saved)
      recording_ = services_.recorder->begin(served_, recording_label(request_, id_), stream_, turn.saved);
  }
  if (turn.has_new_leg || !turn.orders.changes.empty()) note_parameters();
  if (turn.warmup) warm(std::move(*turn.warmup));
  if (turn.saves && turn.saved) write_checkpoint(std::move(*turn.saved));
}

void LiveStream::move_to(ServedPtr served, ReloadTicket ticket) {
  if (is_gone_) return;
  wanted_ = std::move(served);
  ticket_ = std::move(ticket);
  advance();
}

void LiveStream::plan_reload(Turn& turn) {
  // A fade ends only when more input comes, and nobody should wait for that.
  if (stream_.is_fading()) return ticket_.reset();
  const ServedPtr wanted = std::exchange(wanted_, nullptr);
  if (wanted == next_) return warming_since_ ? void() : ticket_.reset();
  const bool moves =
      !is_same_pipeline(*served_->plan, *wanted->plan) && can_follow(*served_->plan, *wanted->plan);
  turn.abandons_successor = next_ != nullptr;
  next_ = moves ? wanted : nullptr;
  warmed_.reset();
  warming_since_.reset();
  if (!moves) return ticket_.reset();
  turn.prepare_for = wanted->plan;
}

void LiveStream::warm(Warmup warmup) {
  warming_since_ = position_;
  const auto shared = std::make_shared<Warmup>(std::move(warmup));
  const auto settle = [self = shared_from_this(), next = next_](std::unique_ptr<Leg> leg) {
    if (self->next_ != next || !self->warming_since_) return;  // A later reload has overtaken this one.
    self->warming_since_.reset();
    if (!leg && !self->wanted_) self->wanted_ = self->served_;
    if (!self->wanted_) self->ticket_.reset();
    self->warmed_ = std::move(leg);
    self->advance();
  };
  services_.warmer.run_tasks(
      [shared] { shared->run(); }, [shared, settle] { settle(std::move(shared->leg)); },
      [this, settle](const Refusal& refusal) {
        services_.report(
            {reasons::kReload, fmt::format("{} stays on its plan: {}", title(), refusal.what())});
        settle(nullptr);
      });
}

std::optional<Moment> LiveStream::unsaved_since() const {
  const bool is_free = saving_ == Saving::No || saving_ == Saving::Failed;
  return is_saveable() && is_free && edits_ != saved_edits_ ? std::optional(last_checkpoint_) : std::nullopt;
}

void LiveStream::checkpoint() {
  saving_ = Saving::Wanted;
  advance();
}

void LiveStream::write_checkpoint(SavedState saved) {
  deliver(/*regardless_of_room=*/false);
  // What was in flight is worth its size only once the connection has ended, or is about to.
  outbox_.save(saved, /*with_sent=*/leaving_ || !client_);
  saved.records[kMemoRecord] = memo_;
  saving_ = Saving::Writing;
  last_checkpoint_ = now();
  const auto self = shared_from_this();
  services_.checkpoints->write(
      request_.pipeline, request_.key, std::move(saved),
      [self, edits = edits_] {
        self->saved_edits_ = edits;
        self->saving_ = Saving::No;
        self->advance();
      },
      [self](const Refusal& refusal) {
        self->services_.report({reasons::kCheckpoint,
                                fmt::format("{}: cannot save its state ({})", self->title(), refusal.what()),
                                "free some space in the --state folder"});
        self->saving_ = Saving::Failed;
        self->advance();
      });
}

}  // namespace pl
