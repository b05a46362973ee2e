// A stream and its client. live_stream_turns.cpp has its dealings with the other threads.

#include "apps/daemon/core/live_stream.h"

#include <fmt/format.h>

#include "apps/daemon/log.h"
#include "apps/io/text.h"

namespace pl {

std::string LiveStream::title() const {
  return fmt::format("stream {} ({}{})", id_, request_.pipeline,
                     request_.key.empty() ? "" : ", key '" + request_.key + "'");
}

void LiveStream::attach(std::shared_ptr<StreamClient> client, const std::vector<Frames>& received) {
  if (client_)
    dismiss(
        {reasons::kReplaced, "another connection has taken this key", "give each signal a key of its own"});
  client_ = std::move(client);
  if (!is_gone()) departure_.reset();
  inbox_.touch();
  outbox_.touch();
  outbox_.seek(received);
}

void LiveStream::detach() {
  client_.reset();
  inbox_.drop_fragment();
  inbox_.touch();
  checkpoint_.invalidate();
  if (!request_.key.empty() || is_gone()) return;
  const Refusal why(reasons::kConflict, "the stream's client has gone", "watch another");
  recording_ ? leave(why, is_hurrying()) : end(why);
}

void LiveStream::dismiss(const Refusal& refusal) {
  const auto self = shared_from_this();
  // Nobody can come back for these.
  if (request_.key.empty()) deliver(/*regardless_of_room=*/true);
  if (!client_) return;
  log_debug(fmt::format("{}: {}", title(), refusal.what()));
  services_.metrics.note_error(refusal.reason());
  std::exchange(client_, nullptr)->deliver(Problem{refusal, true, position()}, *served_->plan);
  detach();
}

SavedState::Record& LiveStream::edit_bookmark() {
  checkpoint_.invalidate();
  return bookmark_;
}

bool LiveStream::has_room() const {
  // A logged stream is saved only when its inbox is empty, so its client pauses until then.
  const bool wants_checkpoint = checkpoint_.stage() == CheckpointStatus::Stage::Wanted && is_saveable();
  if (wants_checkpoint && is_logged() && (!inbox_.is_empty() || (turn_ && turn_->saves))) return false;
  // Complaints go straight to the outbox, so a client that never reads could fill it with them.
  return inbox_.bytes() < services_.queue_bytes && outbox_.bytes() < 2 * services_.queue_bytes;
}

void LiveStream::write(std::string_view bytes, ElementType type) {
  if (is_flushed() || departure_) return;
  inbox_.add_samples(bytes, type);
  advance();
}

void LiveStream::set(std::string name, double value, Frames ramp) {
  if (is_flushed() || departure_) return;
  inbox_.add_change({std::move(name), value, ramp});
  advance();
}

void LiveStream::flush() {
  if (is_flushed() || departure_) return;
  inbox_.add_flush();
  if (const Index bytes = inbox_.drop_fragment(); bytes > 0) {
    complain({reasons::kBadRequest,
              fmt::format("the input ends {} into a frame, which was left out", count_of(bytes, "byte")),
              "check its format and channels"});
  }
  advance();
}

void LiveStream::complain(const Refusal& refusal) {
  post(Problem{refusal, false, position()});
  advance();
}

void LiveStream::unwatch(const StreamClient* observer) {
  std::erase_if(observers_, [&](const auto& known) { return known.get() == observer; });
}

void LiveStream::post(Message message) {
  if (const auto* problem = std::get_if<Problem>(&message))
    services_.metrics.note_error(problem->refusal.reason());
  for (const auto& observer : observers_) {
    if (observer->has_room() || is_last(message)) observer->deliver(message, *served_->plan);
  }
  if (is_last(message)) observers_.clear();
  outbox_.add(std::move(message));
}

void LiveStream::deliver(bool regardless_of_room) {
  while (client_ && !outbox_.is_empty() && (regardless_of_room || client_->has_room())) {
    client_->deliver(outbox_.front(), *served_->plan);
    const bool was_last = is_last(outbox_.front());
    const bool was_end = std::holds_alternative<End>(outbox_.front());
    const bool remembers = !request_.key.empty() && (!client_ || client_->may_ask_again());
    outbox_.pop(remembers ? services_.queue_bytes : 0);
    checkpoint_.invalidate();
    if (!was_last) continue;
    if (was_end && !request_.key.empty() && services_.checkpoints)
      services_.checkpoints->remove(request_.pipeline, request_.key);
    client_.reset();
    end({reasons::kConflict, "the stream has ended", "watch another"});
  }
}

void LiveStream::advance() {
  const auto self = shared_from_this();
  deliver(/*regardless_of_room=*/false);
  if (departure_ && !is_gone() && !turn_) try_to_leave(Refusal(departure_->why));
  if (!is_gone() && !turn_) start_turn();
  if (client_ && has_room()) client_->on_room();
}

void LiveStream::check_timeouts(Moment time) {
  if (client_ && client_->is_patient()) return;
  const ServeOptions& options = services_.options;
  if (client_ && !outbox_.is_empty()) {
    if (client_->is_reading()) outbox_.touch();
    if (seconds_between(outbox_.last_activity(), time) <= options.stall_seconds) return;
    const Refusal stalled(reasons::kStalled,
                          fmt::format("the client has read nothing for {} s", options.stall_seconds),
                          "read results while you send, or raise --stall-timeout");
    log_warning(fmt::format("{}: {}", title(), stalled.what()));
    return dismiss(stalled);
  }
  const bool is_working = turn_ || has_orders();
  if (departure_ || is_working || seconds_between(inbox_.last_activity(), time) <= options.idle_seconds)
    return;
  if (request_.flushes_when_idle && client_ && !is_saveable()) return flush();
  const Refusal idle(reasons::kIdle, fmt::format("no input has come for {} s", options.idle_seconds),
                     "open the stream again, or raise --idle-timeout");
  // Where it cannot be saved, a keyed stream waits as long again for its client to come back.
  if (client_ && !is_saveable()) return dismiss(idle);
  dismiss(idle);
  leave(idle, /*at_once=*/false);
}

void LiveStream::leave(const Refusal& why, bool at_once) {
  if (is_gone()) return;
  const bool flushes = !departure_ && !is_flushed() && !is_saveable();
  if (flushes) inbox_.add_flush();
  if (!departure_) checkpoint_.invalidate();
  departure_ = {why, at_once ? Departure::Stage::Hurrying : Departure::Stage::Draining,
                flushes || (departure_ && departure_->has_flushed)};
  // A logged stream's bookmark already counts what is in its inbox.
  if (at_once && !(is_logged() && is_saveable())) inbox_.clear();
  advance();
}

void LiveStream::try_to_leave(const Refusal& why) {
  const bool waits_for_client = client_ && !is_hurrying();
  const bool has_input_to_record = !client_ && request_.key.empty() && !inbox_.is_empty() && recording_;
  if (has_input_to_record) {
    while (!outbox_.is_empty()) outbox_.pop(0);
    return;
  }
  if (!is_saveable()) {
    if (!waits_for_client) end(why);
    return;
  }
  const CheckpointStatus::Stage stage = checkpoint_.stage();
  if (has_orders() || (waits_for_client && !outbox_.is_empty()) || stage == CheckpointStatus::Stage::Writing)
    return;
  if (checkpoint_.is_up_to_date()) return end(why);
  if (stage != CheckpointStatus::Stage::Failed) {
    checkpoint_.request();
  } else if (is_hurrying()) {  // Until then it stays in memory, and periodic checkpoints try again.
    services_.has_lost_state = true;
    end(why);
  }
}

void LiveStream::end(const Refusal& why) {
  if (is_gone()) return;
  departure_ = {why, Departure::Stage::Gone};
  const auto self = shared_from_this();
  dismiss(why);
  for (const auto& observer : std::exchange(observers_, {}))
    observer->deliver(Problem{why, true, position()}, *served_->plan);
  log_debug(fmt::format("{}: gone, at frame {}", title(), position()));
  reload_.cancel();
  services_.on_gone(*this);
}

}  // namespace pl
