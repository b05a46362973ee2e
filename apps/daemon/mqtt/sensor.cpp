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

Index frame_bytes(const Plan& plan) { return frame_type(plan).size() * kValueType.bytes; }

Frames longest_gap(const MqttOptions& options, const Plan& plan) {
  constexpr double kSeconds = 10;
  constexpr double kRateIfUnknown = 1000;
  return options.longest_gap.value_or(
      static_cast<Frames>(std::min(kSeconds * plan.inputs.front().rate.value_or(kRateIfUnknown), 1e9)));
}

/// The sensor's number for the frame that the stream takes next.
Frames next_frame(LiveStream& stream) { return stream.memo().count + stream.inbox().position(); }

}  // namespace

FrameType frame_type(const Plan& plan) {
  if (plan.inputs.size() == 1) return plan.inputs.front().type;
  Index size = 0;
  for (const Port& port : plan.inputs) size += port.ratio.floor_of(1) * port.type.size();
  return {{size}, plan.inputs.front().type.dtype};
}

void Sensor::take(Reading reading, ServedPtr served, Index entry) {
  last_heard_ = now();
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
    try {
      feed_next(*stream);
    } catch (const Refusal& refusal) {
      refuse(refusal);
    }
    written_ = stream->inbox().position();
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
    self->bookmark_.attach(*stream);
    if (!self->inherited_) self->inherited_ = self->bookmark_.take_inheritance(*stream);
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
      restart(stream);
      return false;
    }
  }
  if (frame_bytes(plan) != frame_bytes(wanted))
    throw Refusal(reasons::kConflict, "the pipeline's input changed while the message waited",
                  "send it again");
  if (!item.reading.values.empty()) return place_frames(item, stream);
  if (!item.reading.command.empty()) apply_command(item.reading.command, stream);
  site_.tally.accepted.Increment();
  return true;
}

bool Sensor::place_frames(Waiting& item, LiveStream& stream) {
  const std::vector<double>& values = item.reading.values;
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  const Index size = frame_bytes(*item.served->plan);
  if (stream.inbox().position() == 0) stream.memo().count = item.reading.start.value_or(0);
  const Frames next = next_frame(stream);
  const Frames start = item.reading.start.value_or(next);
  if (start + std::ssize(bytes) / size <= next) return drop_duplicate(start, stream);
  stream.memo().state.clear();
  if (start > next) {
    bridge_gap(item, start - next, stream);
    return false;
  }
  stream.memo().frames = bytes.substr(bytes.size() - size);
  stream.write(bytes.substr((next - start) * size), kValueType);
  site_.tally.accepted.Increment();
  return true;
}

/// A sensor that has restarted counts from 0 again, and must not be ignored until it has caught up.
bool Sensor::drop_duplicate(Frames start, LiveStream& stream) {
  const Index duplicates = parse_all<std::uint32_t>(stream.memo().state).value_or(0) + Index{1};
  stream.memo().state = std::to_string(duplicates);
  if (duplicates == 1) behind_since_ = now();
  const auto complain = [&](const std::string& remedy) {
    const std::string cause =
        fmt::format("frame {} is next, but {} messages in a row have been older, the last from frame {}",
                    next_frame(stream), duplicates, start);
    site_.publisher.complain(address_, {reasons::kDuplicate, cause, remedy});
  };
  if (duplicates == kOddRunOfDuplicates) complain(R"(if the sensor has restarted, send {"type": "flush"})");
  if (duplicates > kOddRunOfDuplicates &&
      (!behind_since_ || seconds_between(*behind_since_, now()) > site_.options.idle_seconds)) {
    complain("the stream starts again there");
    restart(stream);
    return false;
  }
  site_.tally.duplicates.Increment();
  return true;
}

void Sensor::bridge_gap(Waiting& item, Frames missing, LiveStream& stream) {
  const MqttOptions& options = site_.options.mqtt;
  const std::string policy = missing > longest_gap(options, *item.served->plan) ? "reset" : options.gap;
  if (!std::exchange(item.is_gap_reported, true)) {
    const Frames next = next_frame(stream);
    const Refusal gap(reasons::kGap,
                      fmt::format("there is a gap of {} from frame {}", count_of(missing, "frame"), next),
                      policy == "reset"  ? "the stream starts again after it"
                      : policy == "hold" ? "the frame before it fills it"
                                         : "zeros fill it");
    site_.publisher.complain(address_, gap,
                             fmt::format(R"(,"frame":{},"missing":{},"policy":"{}")", next, missing, policy));
    site_.tally.missing_frames.Increment(static_cast<double>(missing));
  }
  if (policy == "reset") return restart(stream);

  std::string frame = policy == "hold" ? stream.memo().frames : "";
  frame.resize(frame_bytes(*item.served->plan));
  std::string filler;
  for (; missing > 0 && std::ssize(filler) < kLeastQueueBytes; --missing) filler += frame;
  stream.write(filler, kValueType);
}

void Sensor::publish(const Message& message, const Plan& plan) {
  const auto send = [&](const Message& news) {
    site_.publisher.publish(address_, news, plan, stream_->memo().count);
  };
  const auto* block = std::get_if<OutputBlock>(&message);
  if (block == nullptr) return send(message);
  if (std::optional<OutputBlock> rest = bookmark_.unpublished(*block)) {
    send(std::move(*rest));
    bookmark_.note_published(*block);
  }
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
    bookmark_.note_end(inherited_.value_or(Settings{}));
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
  if (!is_idle(time)) return;
  if (site_.options.mqtt.idle == "flush") {
    flush();
  } else if (!site_.options.state.empty()) {
    is_being_saved_ = true;
    StreamPtr(stream_)->leave({reasons::kIdle, "the sensor has gone quiet", "its stream is saved"},
                              /*at_once=*/false);
  }
}

void Sensor::resume() {
  if (const StreamPtr stream = stream_) stream->advance();
}

StreamPtr Sensor::flush() {
  StreamPtr stream = waiting_.empty() ? stream_ : nullptr;
  if (stream) stream->flush();
  return stream;
}

}  // namespace pl
