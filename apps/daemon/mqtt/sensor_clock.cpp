#include "apps/daemon/mqtt/sensor_clock.h"

#include <algorithm>
#include <cmath>

#include "engine/digest.h"

namespace pl {
namespace {

double digest_of_name(std::string_view name) {
  Digest digest;
  digest.add_bytes(name);
  return name.empty() ? 0 : digest.as_number();
}

}  // namespace

SensorClock::SensorClock(std::string_view name, double rate, bool resamples)
    : name_(digest_of_name(name)), rate_(rate), resamples_(resamples) {}

const MessageClock* SensorClock::find(const Reading& reading) const {
  for (const MessageClock& clock : reading.clocks) {
    if (name_ == 0 || name_ == digest_of_name(clock.name)) return &clock;
  }
  return nullptr;
}

void SensorClock::follow(const Reading& reading, Frames number) {
  const MessageClock* clock = find(reading);
  if (clock == nullptr) {
    unsteadiness_ += 1;
    return;
  }
  for (Index t = 0; t < std::ssize(clock->times); ++t) {
    const auto frame = static_cast<double>(number + t);
    if ((is_anchored_ || t > 0) && frame > last_frame_)
      note_step({clock->times[t] - last_time_, frame - last_frame_}, clock->has_unit);
    last_time_ = clock->times[t];
    last_frame_ = frame;
  }
  if (!has_unit()) anchor(*clock, number);
}

void SensorClock::note_step(ClockStep step, bool has_unit) {
  const double time = step.time / step.frames;
  const double period = time > 0 ? time * (has_unit ? 1 : nearest_time_unit(time, rate_)) * rate_ : 0;
  if (!std::isnormal(period)) {
    unsteadiness_ += 1;
    return;
  }
  unsteadiness_ += std::abs(period - last_period_) / std::max(period, last_period_);
  last_period_ = period;
}

/// A clock that names no unit is followed from its first step that suits the rate in s, ms, us or ns. If
/// any rate will do, the unit is the one that comes nearest.
void SensorClock::anchor(const MessageClock& clock, Frames number) {
  const std::vector<double>& times = clock.times;
  const auto at = static_cast<double>(number);
  if (clock.has_unit) {
    unit_ = 1;
  } else {
    const ClockStep step =
        times.size() > 1 ? ClockStep{times.back() - times.front(), static_cast<double>(times.size() - 1)}
                         : ClockStep{times.front() - anchor_time_, at - anchor_frame_};
    if ((is_anchored_ || times.size() > 1) && step.time > 0 && step.frames > 0) {
      const double unit = nearest_time_unit(step.time / step.frames, rate_);
      if (resamples_ || std::abs(std::log2(step.time / step.frames * unit * rate_)) <= 1.5) unit_ = unit;
      if (unit_ > 0 && times.size() == 1) return;
    }
    if (resamples_ && is_anchored_ && unit_ == 0 && times.front() == anchor_time_) return;
  }
  is_anchored_ = true;
  anchor_time_ = times.front();
  anchor_frame_ = at;
}

void SensorClock::exchange(Archive& archive) {
  archive.numbers(name_, is_anchored_, anchor_time_, anchor_frame_, unit_, last_time_, last_frame_,
                  last_period_, unsteadiness_);
}

}  // namespace pl
