// A stream's dealings with the other threads: turns at the workers, warming, checkpoints and recording.

#include <fmt/format.h>

#include "apps/daemon/core/live_stream.h"
#include "apps/daemon/log.h"

namespace pl {
namespace {

/// After this long without input, a stream changes plans without waiting for a crossfade.
constexpr double kQuietSeconds = 2;

}  // namespace

LiveStream::LiveStream(Services& services, Index id, StreamRequest request, ServedPtr served,
                       StreamStart start)
    : services_(services),
      id_(id),
      request_(std::move(request)),
      served_(std::move(served)),
      stream_(std::move(start.stream)),
      progress_{.position = stream_.position()},
      usage_(*served_),
      inbox_(*served_->plan, stream_.position()),
      outbox_(std::move(start.outbox)),
      memo_(std::move(start.memo)),
      bookmark_(std::move(start.bookmark)) {
  note_parameters();
  if (start.refusal) {
    log_warning(fmt::format("{}: {}", title(), start.refusal->what()));
    post(Problem{*start.refusal});
  }
  if (auto changeover = stream_.take_changeover()) post(Reload{std::move(*changeover), served_->revision});
  if (services_.recorder) begin_recording(start.is_resumed ? std::optional(stream_.save()) : std::nullopt);
}

void LiveStream::note_parameters() {
  progress_.parameters = stream_.plan()->parameters;
  for (Index i = 0; i < std::ssize(progress_.parameters); ++i)
    progress_.parameters[i].value = stream_.current().state().parameter(i);
  progress_.settings = stream_.current().settings();
}

void LiveStream::begin_recording(std::optional<SavedState> state) {
  const std::string label = request_.key.empty() ? std::to_string(id_) : request_.key;
  recording_ = services_.recorder->begin(served_, label, stream_, std::move(state));
}

bool LiveStream::has_orders() const { return !inbox_.is_empty() && outbox_.bytes() < services_.queue_bytes; }

Frames LiveStream::turn_allowance() const {
  if (!reload_.next()) return usage_.frames_a_turn();
  // The next recording begins with the turn after a fade, so short turns leave little between the two.
  const Frames frames = recording_ ? served_->plan->pulse : usage_.frames_a_turn();
  return std::min(frames, longest_turn(*reload_.next()));
}

void LiveStream::start_turn() {
  if (stream_.is_finished()) return reload_.cancel();
  Turn turn;
  const bool is_quiet = seconds_between(inbox_.last_activity(), now()) > kQuietSeconds && !has_orders();
  reload_.plan_turn(stream_, is_quiet, turn);
  turn.allowance = turn_allowance();
  // A checkpoint waits for the end of a fade, unless the stream is leaving.
  turn.saves = checkpoint_.stage() == CheckpointStatus::Stage::Wanted && is_saveable() &&
               (departure_ || !stream_.is_fading());
  if (turn.saves && stream_.is_fading()) turn.cuts_over = true;

  // All the input that passes while a successor warms is kept for it, so a greedy stream has to wait.
  const double backlog_bytes = static_cast<double>(stream_.backlog()) * input_bytes_a_frame(*served_->plan);
  const bool is_far_ahead = backlog_bytes > static_cast<double>(services_.queue_bytes);
  // A turn that cuts over takes no input, since that belongs in the new plan's recording.
  const bool takes_orders = has_orders() && !is_far_ahead && !turn.cuts_over;
  if (takes_orders) turn.orders = inbox_.take(turn.allowance);
  if (is_logged() && !inbox_.is_empty()) turn.saves = false;
  // A tail may be endless, so it is computed only for a client that is there to read it.
  const bool runs_tail = stream_.is_flushed() && client_ && outbox_.bytes() < services_.queue_bytes;
  if (!takes_orders && !runs_tail && !stream_.is_catching_up() && !turn.saves && !turn.has_reload_step())
    return;

  turn.stream = &stream_;
  turn.saves_new_plan = services_.recorder != nullptr;
  Turn& submitted = turn_.emplace(std::move(turn));
  submitted.done = [self = shared_from_this(), &submitted] {
    Turn finished = std::move(submitted);
    self->turn_.reset();
    self->finish_turn(finished);
    self->advance();
  };
  services_.workers.submit(submitted);
}

void LiveStream::finish_turn(Turn& turn) {
  if (turn.failure) {
    log_error(fmt::format("{}: {}", title(), turn.failure->what()));
    deliver(/*regardless_of_room=*/true);
    return end(*turn.failure);
  }
  for (const std::string& warning : turn.warnings) log_warning(fmt::format("{}: {}", title(), warning));
  share_input(turn);
  if (is_gone()) return;

  progress_.position += turn.frames;
  if (turn.span() > 0) usage_.note_turn(turn.span(), turn.seconds);
  if (turn.frames > 0) {
    const double latency = seconds_between(turn.orders.arrival, now());
    usage_.note_latency(latency);
    services_.metrics.note_input(request_.pipeline, turn.frames, latency);
  }
  const bool has_new_parameters = turn.has_new_plan || !turn.orders.changes.empty();
  if (turn.frames > 0 || has_new_parameters) checkpoint_.invalidate();
  condition_.follow(turn);
  for (Message& message : turn.messages) post_result(std::move(message));
  if (turn.has_new_plan) {
    served_ = reload_.finish();
    usage_.follow(*served_);
    if (services_.recorder && turn.saved) begin_recording(turn.saved);
  }
  if (has_new_parameters) note_parameters();
  if (turn.saved_for_successor) warm_successor(turn.next_plan, std::move(*turn.saved_for_successor));
  if (turn.saves && turn.saved) write_checkpoint(std::move(*turn.saved));
}

void LiveStream::share_input(const Turn& turn) {
  for (const auto& observer : observers_) {
    Frames start = position();
    for (const InputBlock& block : turn.orders.blocks) {
      if (observer->has_room()) observer->on_input(block, start, *served_->plan);
      start += block.size();
    }
  }
  if (recording_ && !services_.recorder->write(recording_, turn.messages, turn.orders.blocks))
    recording_.reset();
}

void LiveStream::post_result(Message message) {
  if (auto* reload = std::get_if<Reload>(&message)) reload->revision = reload_.next()->revision;
  if (const auto* block = std::get_if<OutputBlock>(&message)) {
    services_.metrics.note_output(
        request_.pipeline, block->events.empty() ? block->end - block->start : std::ssize(block->events));
  }
  if (departure_ && departure_->has_flushed && is_last(message))
    message = Problem{departure_->why, true, position()};
  post(std::move(message));
}

void LiveStream::move_to(ReloadOrder order) {
  if (is_gone()) return;
  reload_.request(std::move(order));
  advance();
}

void LiveStream::warm_successor(std::shared_ptr<const Plan> plan, SavedState saved) {
  struct WarmUp {
    std::shared_ptr<const Plan> plan;
    SavedState saved;
    std::unique_ptr<ResumableStream> successor;
  };
  const auto work = std::make_shared<WarmUp>(WarmUp{std::move(plan), std::move(saved)});
  const auto self = shared_from_this();
  const auto is_wanted = [self, attempt = reload_.attempt()] { return self->reload_.is_warming(attempt); };
  services_.warm_up(
      [work](double seconds) {
        if (!work->successor)
          work->successor = std::make_unique<ResumableStream>(work->plan, std::move(work->saved));
        return work->successor->warm_up(seconds);
      },
      is_wanted,
      [self, work] {
        self->reload_.finish_warming(std::move(work->successor));
        self->advance();
      },
      [self, is_wanted](const Refusal& refusal) {
        if (!is_wanted()) return;
        self->services_.report(
            {reasons::kReload, fmt::format("{} stays on its plan: {}", self->title(), refusal.what())});
        self->reload_.finish_warming(nullptr);
        self->advance();
      });
}

std::optional<Moment> LiveStream::unsaved_since() const {
  return is_saveable() ? checkpoint_.stale_since() : std::nullopt;
}

void LiveStream::checkpoint() {
  checkpoint_.request();
  advance();
}

void LiveStream::write_checkpoint(SavedState saved) {
  deliver(/*regardless_of_room=*/false);
  // Results that were sent may still be in a socket's buffer at a crash, and their input will not come again.
  outbox_.save(saved, /*with_sent=*/!client_ || client_->may_ask_again());
  saved.records[kMemoRecord] = memo_;
  if (!bookmark_.state.empty()) saved.records[kBookmarkRecord] = bookmark_;
  const Task tell_client = is_logged() ? client_->on_checkpoint() : nullptr;
  checkpoint_.begin_write();
  const auto self = shared_from_this();
  services_.checkpoints->write(
      request_.pipeline, request_.key, std::move(saved),
      [self, tell_client] {
        if (tell_client) tell_client();
        self->checkpoint_.end_write(/*has_succeeded=*/true);
        self->advance();
      },
      [self](const Refusal& refusal) {
        self->services_.report({reasons::kCheckpoint,
                                fmt::format("{}: cannot save its state ({})", self->title(), refusal.what()),
                                "free some space in the --state folder"});
        self->checkpoint_.end_write(/*has_succeeded=*/false);
        self->advance();
      });
}

}  // namespace pl
