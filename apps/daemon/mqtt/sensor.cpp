#include "apps/daemon/mqtt/sensor.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/daemon/protocol.h"
#include "apps/io/text.h"
#include "apps/reload/reload_rules.h"

namespace pl {
namespace {

constexpr ElementType kValueType = ElementType::of(DType::Float64);
/// More than a broker or a sensor repeats after a lost connection.
constexpr Index kOddRunOfDuplicates = 32;

Index frame_size(const Plan& plan) {
  if (plan.inputs.size() == 1) return plan.inputs.front().type.size();
  Index size = 0;
  for (const Port& port : plan.inputs) size += port.ratio.floor_of(1) * port.type.size();
  return size;
}

Index frame_bytes(const Plan& plan) { return frame_size(plan) * kValueType.bytes; }

bool resamples(const Served& served) { return served.source->options.resample; }

/// Begins a memo's state. Version 1 had only the number of duplicates, in decimal.
constexpr std::string_view kMemoMark = "v2";

/// The sensor's number for the frame that the stream takes next.
Frames next_frame(LiveStream& stream) { return stream.memo().count + stream.inbox().position(); }

}  // namespace

FrameType frame_type(const Plan& plan) {
  const FrameType& first = plan.inputs.front().type;
  return plan.inputs.size() == 1 ? first : FrameType{{frame_size(plan)}, first.dtype};
}

void Sensor::take(Reading reading, ServedPtr served, Index entry) {
  last_heard_ = now();
  note_heard(reading, *served->plan);
  if (!reading.channels.empty()) channels_ = std::move(reading.channels);
  const Index bytes =
      Index{sizeof(Waiting)} + std::ssize(reading.values) * kValueType.bytes + std::ssize(reading.command);
  site_.waiting_bytes += bytes;
  waiting_.push_back({std::move(reading), std::move(served), bytes, entry});
  if (!is_awake_) pump();
}

void Sensor::pop() {
  site_.waiting_bytes -= waiting_.front().bytes;
  waiting_.pop_front();
}

void Sensor::wake() {
  if (waiting_.empty() || std::exchange(is_awake_, true)) return;
  site_.loop.post([self = shared_from_this()] { self->pump(); });
}

void Sensor::pump() {
  is_awake_ = true;
  while (!waiting_.empty() && !is_opening_ && displaced_.expired()) {
    const StreamPtr stream = stream_;
    if (!stream) {
      open();
      continue;
    }
    if (site_.hub.is_shutting_down() || stream->is_flushed() || !stream->has_room()) break;
    if (std::exchange(is_being_saved_, false)) {  // A new client calls that off.
      stream->detach();
      stream->attach(shared_from_this());
    }
    const bool is_replayed = site_.journal.is_inherited(waiting_.front().entry);
    try {
      feed_next(*stream);
    } catch (const std::runtime_error& fault) {
      refuse(as_refusal(fault));
    }
    written_ = stream->inbox().position();
    if (is_replayed || !current_from_) current_from_ = written_;
  }
  is_awake_ = false;
}

void Sensor::feed_next(LiveStream& stream) {
  Waiting& item = waiting_.front();
  bookmark_.begin_input(item.entry, stream);
  if (!bookmark_.is_covered(item.entry, stream) && !feed(item, stream)) return;
  bookmark_.end_input(item.entry, stream);
  pop();
}

std::optional<Index> Sensor::oldest_needed() const {
  const std::optional<Index> fed = bookmark_.oldest_needed();
  return waiting_.empty() ? fed : std::min(fed.value_or(INT64_MAX), waiting_.front().entry);
}

Task Sensor::on_checkpoint() {
  return [self = shared_from_this(), done = bookmark_.note_checkpoint(*stream_)] { done(); };
}

void Sensor::open() {
  is_opening_ = true;
  const auto self = shared_from_this();
  const auto attach = [self](const StreamPtr& stream) {
    self->is_opening_ = self->is_being_saved_ = false;
    self->stream_ = stream;
    self->written_ = stream->inbox().position();
    self->behind_since_.reset();
    self->current_from_.reset();
    self->bookmark_.attach(*stream);
    if (!self->inherited_) self->inherited_ = self->bookmark_.take_inheritance(*stream);
    self->load_signal(*stream);
    stream->attach(self);
    for (const auto& [name, value] : std::exchange(self->inherited_, std::nullopt).value_or(Settings{})) {
      if (has_parameter(*stream->served()->plan, name)) stream->set(name, value, /*ramp=*/0);
    }
    stream->advance();
  };
  const auto refused = [self](const Refusal& refusal) {
    self->is_opening_ = false;
    if (refusal.reason().name == reasons::kLimit.name) self->displaced_ = self->site_.displace_idle();
    if (self->displaced_.expired()) self->refuse(refusal);
    self->wake();
  };
  site_.hub.open({.pipeline = address_.pipeline, .key = address_.key, .source = "mqtt"}, attach, refused);
}

void Sensor::restart(LiveStream& stream) {
  inherited_.emplace();
  stream.flush();
}

void Sensor::refuse(const Refusal& refusal) {
  site_.journal.append({.kind = JournalEntry::Kind::Refused, .first = waiting_.front().entry});
  site_.tally.refused.Increment();
  site_.publisher.complain(address_, refusal);
  pop();
}

bool Sensor::feed(Waiting& item, LiveStream& stream) {
  const Plan& plan = *stream.served()->plan;
  const Plan& wanted = *item.served->plan;
  if (checked_.lock() != item.served) {
    checked_ = item.served;
    // A stream that cannot follow a reload stays on its old plan until it ends, which a sensor's never would.
    if (!is_same_pipeline(plan, wanted) && !can_follow(plan, wanted)) {
      end_signal(stream);
      is_between_parts_ = false;
      restart(stream);
      return false;
    }
  }
  if (frame_bytes(plan) != frame_bytes(wanted))
    throw Refusal(reasons::kConflict, "the pipeline's input changed while the message waited",
                  "send it again");
  if (!item.reading.values.empty()) return place_frames(item, stream);
  if (item.reading.is_flush) {
    if (!end_signal(stream)) return false;
    if (waiting_.size() == 1) silent_after_.reset();
  }
  if (!item.reading.command.empty()) apply_command(item.reading.command, stream);
  site_.tally.accepted.Increment();
  return true;
}

bool Sensor::place_frames(Waiting& item, LiveStream& stream) {
  if (!item.is_added) {
    const SensorSignal::Verdict verdict = signal_->judge(item.reading);
    if (verdict == SensorSignal::Verdict::Repeats) return drop_duplicate(item.reading, stream);
    if (verdict == SensorSignal::Verdict::BeginsAgain) {
      if (end_signal(stream)) restart(stream);
      return false;
    }
    signal_->add(item.reading);
    item.is_added = true;
    duplicates_ = 0;
    report_gaps();
  }
  if (const std::optional<double> rate = signal_->wrong_rate()) {
    for (std::vector<double> refused; signal_->frames().take(refused, 4096) > 0;) refused.clear();
    save_signal(stream);
    const double wanted = item.served->plan->inputs.front().rate.value_or(0);
    throw Refusal(
        reasons::kRate,
        fmt::format("the times advance at about {:.3g} Hz, and the pipeline takes {}", *rate,
                    format_rate(wanted)),
        resamples(*item.served)
            ? fmt::format("correct the sensor's clock, since --resample changes a rate by at most {} times",
                          KeyTimeBase::kMostRatio)
            : "serve it with --resample, or correct the sensor's clock");
  }
  if (!write_ready_frames(stream)) return false;
  report_gaps();
  save_signal(stream);
  site_.tally.accepted.Increment();
  return true;
}

bool Sensor::write_ready_frames(LiveStream& stream) {
  KeyTimeBase& frames = signal_->frames();
  for (std::vector<double> written; taken_ < taken_before_ && frames.ready(); written.clear())
    taken_ += frames.take(written, std::min<Frames>(taken_before_ - taken_, 4096));
  const std::optional<Frames> first = frames.ready();
  if (!first) return true;
  if (stream.inbox().position() == 0) {
    stream.memo().count = *first;
  } else if (frames.begins_part() || *first != next_frame(stream)) {
    is_between_parts_ = true;
    restart(stream);
    return false;
  }
  const Index size = frame_bytes(*stream.served()->plan);
  std::vector<double> values;
  // A message goes in whole, but the filling of a gap may be too much for the queue.
  const Index own_bytes = waiting_.empty() ? 0 : waiting_.front().bytes;
  const Index most_bytes = std::max<Index>(2 * own_bytes, kMebibyte);
  taken_ += frames.take(values, 1 + most_bytes / size);
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  start_ = signal_->start();
  stream.memo().frames = bytes.substr(bytes.size() - size);
  write_memo(stream.memo().state, stream.inbox().position() + std::ssize(bytes) / size);
  stream.write(bytes, kValueType);
  return !frames.ready();
}

/// True once the stream has the frames that were waiting for a later one, and may be flushed.
bool Sensor::end_signal(LiveStream& stream) {
  signal_->end();
  report_gaps();
  while (!write_ready_frames(stream)) {
    if (stream.is_flushed()) return false;
  }
  return true;
}

/// A sensor whose first message after a restart was lost must not be ignored until it has caught up.
bool Sensor::drop_duplicate(const Reading& reading, LiveStream& stream) {
  if (++duplicates_ == 1) behind_since_ = now();
  const auto complain = [&](const std::string& remedy) {
    const std::string last = reading.start ? fmt::format(", the last from frame {}", *reading.start) : "";
    const std::string cause = fmt::format("frame {} is next, but {} messages in a row have been older{}",
                                          signal_->next_start(), duplicates_, last);
    site_.publisher.complain(address_, {reasons::kDuplicate, cause, remedy});
  };
  if (duplicates_ == kOddRunOfDuplicates) complain(R"(if the sensor has restarted, send {"type": "flush"})");
  if (duplicates_ > kOddRunOfDuplicates &&
      (!behind_since_ || seconds_between(*behind_since_, now()) > site_.options.idle_seconds)) {
    if (!end_signal(stream)) return false;
    complain("the stream starts again there");
    restart(stream);
    return false;
  }
  save_signal(stream);
  site_.tally.duplicates.Increment();
  return true;
}

void Sensor::report_gaps() {
  // One message with a list of times could hold a gap for each frame.
  constexpr Index kMostReports = 64;
  Index reports = 0;
  for (const Gap& gap : signal_->frames().take_gaps()) {
    site_.tally.missing_frames.Increment(static_cast<double>(gap.missing));
    if (++reports > kMostReports) continue;
    constexpr const char* kOutcomes[] = {"a line between its neighbours fills it", "zeros fill it",
                                         "the frame before it fills it", "the stream starts again after it"};
    const auto policy = static_cast<std::size_t>(gap.policy);
    const Refusal refusal(
        reasons::kGap,
        fmt::format("there is a gap of {} from frame {}", count_of(gap.missing, "frame"), gap.frame),
        kOutcomes[policy]);
    site_.publisher.complain(address_, refusal,
                             fmt::format(R"(,"frame":{},"missing":{},"policy":"{}")", gap.frame, gap.missing,
                                         gap_policy_names()[policy]));
  }
}

void Sensor::settle() {
  settled_signal_.clear();
  Archive archive = Archive::saving(std::move(settled_signal_));
  signal_->exchange(archive);
  settled_signal_ = std::move(archive).bytes();
}

void Sensor::save_signal(LiveStream& stream) {
  settle();
  taken_ = taken_before_ = 0;
  write_memo(stream.memo().state, stream.inbox().position());
}

void Sensor::write_memo(std::string& state, Frames position) {
  Archive archive = Archive::saving(std::move(state.assign(kMemoMark)));
  archive.numbers(position, duplicates_, taken_);
  state = std::move(archive).bytes();
  state += settled_signal_;
}

void Sensor::load_signal(LiveStream& stream) {
  if (std::exchange(is_between_parts_, false)) return write_memo(stream.memo().state, 0);
  if (!waiting_.empty()) waiting_.front().is_added = false;
  const Plan& plan = *stream.served()->plan;
  const auto begin = [&] {
    signal_.emplace(frame_size(plan), plan.inputs.front().rate, site_.options.mqtt.gaps,
                    resamples(*stream.served()));
    taken_ = taken_before_ = 0;
  };
  begin();
  const SavedState::Record& memo = stream.memo();
  duplicates_ = parse_all<std::uint32_t>(memo.state).value_or(0);
  start_.reset();
  if (memo.state.starts_with(kMemoMark)) {
    try {
      Archive archive = Archive::restoring(std::string_view(memo.state).substr(kMemoMark.size()));
      Frames position = 0;
      archive.numbers(position, duplicates_, taken_before_);
      signal_->exchange(archive);
      start_ = signal_->start();
      // Otherwise another client has fed the stream since.
      if (position == stream.inbox().position()) return settle();
    } catch (const Error& error) {
      site_.publisher.complain(address_, {reasons::kCheckpoint, error.what()});
    }
    begin();
  }
  if (stream.inbox().position() == 0) return settle();
  std::vector<double> last(memo.frames.size() / sizeof(double));
  std::copy_n(memo.frames.data(), last.size() * sizeof(double), reinterpret_cast<char*>(last.data()));
  signal_->follow(next_frame(stream), std::move(last));
  settle();
}

/// A sensor is silent after 10 seconds, or once three messages like its last are overdue.
void Sensor::note_heard(const Reading& reading, const Plan& plan) {
  constexpr double kLeastSeconds = 10;
  if (reading.values.empty()) return;
  if (site_.silent.erase(address_) > 0) site_.publisher.announce(address_, R"({"type":"heard"})");
  const std::optional<double> rate = plan.inputs.front().rate;
  const Frames count = std::ssize(reading.values) / frame_size(plan);
  const auto frames = static_cast<double>(count);
  const double idle = site_.options.idle_seconds;
  silent_after_ =
      rate ? std::max(std::min(kLeastSeconds, idle), std::min(3 * frames / *rate, std::max(idle, 3 / *rate)))
           : idle;
}

void Sensor::report_silence(Moment time) {
  constexpr std::size_t kMostRemembered = 1 << 16;
  const double seconds = seconds_between(last_heard_, time);
  if (!silent_after_ || seconds <= *silent_after_ || !waiting_.empty() || (stream_ && stream_->is_flushed()))
    return;
  silent_after_.reset();
  if (site_.silent.size() < kMostRemembered) site_.silent.insert(address_);
  site_.publisher.announce(address_, fmt::format(R"({{"type":"silent","seconds":{:.3f}}})", seconds));
}

void Sensor::publish(const Message& message, const Plan& plan) {
  const auto send = [&](const Message& news) {
    site_.publisher.publish(address_, news, plan, {stream_->memo().count, start_});
  };
  if (const auto* activity = std::get_if<Activity>(&message)) {
    if (bookmark_.was_published(*activity)) return;
    send(message);
    return bookmark_.note_published(*activity);
  }
  if (std::holds_alternative<End>(message))
    site_.publisher.correct_alarms(address_, plan, {stream_->memo().count, start_}, {}, stream_->position());
  const auto* block = std::get_if<OutputBlock>(&message);
  if (block == nullptr) return send(message);
  if (std::optional<OutputBlock> rest = bookmark_.unpublished(*block)) {
    send(std::move(*rest));
    bookmark_.note_published(*block);
  }
}

void Sensor::correct_alarms() {
  if (!site_.publisher.has_unchecked_alarms(address_)) return;
  const bool replays = site_.recovery.next_input() ||
                       (!waiting_.empty() && site_.journal.is_inherited(waiting_.front().entry));
  if (!stream_ || replays || !current_from_ || stream_->position() < *current_from_ ||
      !stream_->outbox().is_empty())
    return;
  site_.publisher.correct_alarms(address_, *stream_->served()->plan, {stream_->memo().count, start_},
                                 stream_->condition().alarms(), stream_->position());
}

void Sensor::deliver(const Message& message, const Plan& plan) {
  const auto* problem = std::get_if<Problem>(&message);
  const std::string_view reason = problem != nullptr ? problem->refusal.reason().name : "";
  const bool is_put_away = reason == reasons::kIdle.name || reason == reasons::kShutdown.name;
  if (!is_put_away) publish(message, plan);
  if (!is_last(message)) return;
  if (is_put_away) site_.dropped_frames += written_ - stream_->position();
  if (inherited_) inherited_ = stream_->settings();
  if (problem == nullptr) {
    std::string state;
    if (is_between_parts_) write_memo(state, 0);
    bookmark_.note_end(inherited_.value_or(Settings{}), state);
  } else if (!is_put_away) {
    bookmark_.note_loss();
  }
  stream_.reset();
  wake();
}

bool Sensor::is_idle(Moment time) const {
  return stream_ && !stream_->is_flushed() && !is_being_saved_ && waiting_.empty() &&
         seconds_between(last_heard_, time) > site_.options.idle_seconds;
}

void Sensor::tick(Moment time) {
  if (!stream_ && !is_opening_) wake();
  correct_alarms();
  const bool is_quiet = is_idle(time);
  if (is_quiet && site_.options.mqtt.idle == "flush") {
    flush();
  } else if (is_quiet && !site_.options.state.empty()) {
    is_being_saved_ = true;
    StreamPtr(stream_)->leave({reasons::kIdle, "the sensor has gone quiet", "its stream is saved"},
                              /*at_once=*/false);
  }
  report_silence(time);
}

void Sensor::resume() {
  if (const StreamPtr stream = stream_) stream->advance();
}

StreamPtr Sensor::flush() {
  StreamPtr stream = waiting_.empty() ? stream_ : nullptr;
  if (!stream) return nullptr;
  if (!stream->is_flushed()) end_signal(*stream);
  is_between_parts_ = false;
  stream->flush();
  return stream;
}

}  // namespace pl
