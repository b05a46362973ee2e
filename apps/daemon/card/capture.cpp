#include "apps/daemon/card/capture.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "apps/daemon/log.h"
#include "apps/reload/reload_rules.h"

namespace pl {

using namespace std::chrono_literals;

Index input_channels(const Plan& plan) {
  Index channels = 0;
  for (const Port& port : plan.inputs) channels += port.type.size();
  return channels;
}

Capture::Capture(Hub& hub, std::string pipeline, std::string key, std::optional<Index> channel,
                 OnCaptured on_open)
    : hub_(hub),
      request_{.pipeline = std::move(pipeline),
               .key = std::move(key),
               .source = "card",
               .flushes_when_idle = true,
               .is_exclusive = true},
      channel_(channel),
      on_open_(std::move(on_open)) {}

void Capture::follow(std::shared_ptr<const Take> take) {
  take_ = std::move(take);
  next_ = 0;
}

void Capture::feed() {
  if (!take_ || is_opening_ || hub_.is_shutting_down()) return;
  const StreamPtr stream = stream_.lock();
  if (!stream) {
    // Sound that no stream would take is not kept for a later one.
    if (now() < next_attempt_) next_ = take_->ring.end();
    if (next_ < take_->ring.end()) open();
  } else if (!stream->is_flushed()) {
    is_out_of_date() ? stream->flush() : write(*stream);
  }
}

void Capture::open() {
  is_opening_ = true;
  request_.resampling = Resampling{static_cast<double>(take_->rate)};
  const auto self = shared_from_this();
  const OnRefusal refused = [self](const Refusal& refusal) { self->refuse(refusal); };
  const auto attach = [self](const StreamPtr& stream) {
    self->is_opening_ = false;
    self->obstacle_.clear();
    self->stream_ = stream;
    stream->attach(self);
    self->on_open_(*stream);
    log_info(fmt::format("{} hears the sound card", stream->title()));
    stream->advance();
  };
  const auto check = [this, self, attach, refused](const ServedPtr& served) {
    columns_ = choose_columns(*served->plan);
    revision_ = hub_.catalogue().at(request_.pipeline);
    hub_.open(request_, attach, refused);
  };
  hub_.catalogue().find(request_.pipeline, request_.resampling, check, refused);
}

void Capture::refuse(const Refusal& refusal) {
  is_opening_ = false;
  next_attempt_ = now() + 2s;
  if (std::exchange(obstacle_, refusal.what()) == refusal.what()) return;
  log_error(fmt::format("pipeline '{}' cannot hear the sound card: {}", request_.pipeline, obstacle_));
  hub_.metrics().note_error(kCardReason);
}

std::vector<Index> Capture::choose_columns(const Plan& plan) const {
  for (const Port& port : plan.inputs) {
    if (port.ratio == Ratio{}) continue;
    throw Refusal(kCardReason, fmt::format("input '{}' is not at the card's {} Hz", port.name, take_->rate),
                  "give all the inputs one rate, and run the card at that");
  }
  std::vector<Index> columns(input_channels(plan), channel_.value_or(0));
  const Index available = take_->ring.channels();
  if (channel_ || available == 1) return columns;
  if (available < std::ssize(columns)) {
    throw Refusal(
        kCardReason,
        fmt::format("it takes {} channels, and the card is open with {}", columns.size(), available),
        fmt::format("start with {} of them in --channels, or with one to feed them all", columns.size()));
  }
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

/// A stream that cannot follow a reload stays on its old plan until it ends, which this one never would.
bool Capture::is_out_of_date() try {
  const ServedPtr& latest = hub_.catalogue().at(request_.pipeline);
  if (latest != revision_ && !can_follow(*revision_->plan, *latest->plan)) return true;
  revision_ = latest;
  const Index highest = *std::max_element(columns_.begin(), columns_.end());
  return request_.resampling->from != take_->rate || highest >= take_->ring.channels();
} catch (const Refusal&) {  // The pipeline was deleted.
  return true;
}

void Capture::write(LiveStream& stream) {
  constexpr Frames kMostAtOnce = 4096;
  const FrameRing& ring = take_->ring;
  std::vector<float> recorded;
  std::vector<float> frames;
  for (const Frames end = ring.end(); next_ < end && stream.has_room();) {
    const Frames count = std::min(end - next_, kMostAtOnce);
    recorded.resize(count * ring.channels());
    if (!ring.read(next_, count, recorded.data())) {
      const Refusal late(kCardReason,
                         fmt::format("{:.0f} s of sound were dropped, since the pipeline is too slow",
                                     static_cast<double>(end - std::exchange(next_, end)) / take_->rate),
                         "compare its speed with 'pulseline bench', or raise --threads");
      log_warning(fmt::format("{}: {}", stream.title(), late.what()));
      return stream.complain(late);
    }
    next_ += count;
    frames.clear();
    for (Frames t = 0; t < count; ++t) {
      for (const Index column : columns_) frames.push_back(recorded[t * ring.channels() + column]);
    }
    stream.write({reinterpret_cast<const char*>(frames.data()), frames.size() * sizeof(float)},
                 ElementType::of(DType::Float32));
  }
}

bool Capture::complain(const Refusal& refusal) {
  const StreamPtr stream = stream_.lock();
  if (stream) stream->complain(refusal);
  return stream != nullptr;
}

void Capture::deliver(const Message& message, const Plan& /*plan*/) {
  if (!is_last(message)) return;
  stream_.reset();
  if (std::holds_alternative<Problem>(message)) next_attempt_ = now() + 2s;
}

}  // namespace pl
