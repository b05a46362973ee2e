#include "apps/daemon/mqtt/sensor_signal.h"

#include <algorithm>
#include <cmath>

#include "engine/digest.h"
#include "engine/error.h"

namespace pl {
namespace {

/// As a float64 holds it.
double digest_of(const Reading& reading) {
  Digest digest;
  digest.add_number(reading.clock.times.front());
  for (const double value : reading.values) digest.add_number(value);
  return static_cast<double>(digest.value() >> 12);
}

double first_time(const Reading& reading) {
  return reading.clock.times.empty() ? 0 : reading.clock.times.front();
}

}  // namespace

SensorSignal::SensorSignal(Index width, std::optional<double> rate, const GapRule& gaps, bool resamples)
    : width_(width),
      rate_(rate),
      longest_gap_(gaps.longest_at(rate)),
      resamples_(resamples),
      base_(width, gaps.policy, longest_gap_, rate.value_or(1), resamples) {}

void SensorSignal::follow(Frames next, std::vector<double> last) {
  last.resize(width_);
  base_.add_numbered(next - 1, last);
  frames().take(last, 1);
  has_begun_ = true;
  next_start_ = next;
}

bool SensorSignal::repeats_opening(const Reading& reading) const {
  const auto is_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  const auto common = opening_.begin() + std::min(std::ssize(opening_), std::ssize(reading.values));
  return !opening_.empty() && first_time(reading) == opening_time_ &&
         std::equal(opening_.begin(), common, reading.values.begin(), is_same);
}

SensorSignal::Verdict SensorSignal::judge(const Reading& reading) const {
  if (!has_begun_) return Verdict::Follows;
  if (reading.start == 0 && !repeats_opening(reading)) return Verdict::BeginsAgain;
  if (reading.start && *reading.start + std::ssize(reading.values) / width_ <= next_start_)
    return Verdict::Repeats;
  return uses_times(reading) && unit_ > 0 ? judge_by_time(reading) : Verdict::Follows;
}

SensorSignal::Verdict SensorSignal::judge_by_time(const Reading& reading) const {
  const double time = first_time(reading);
  if (time > last_time_) return Verdict::Follows;
  // A clock in whole seconds gives many messages one time, and those of a sensor at rest are all alike.
  const Frames frames = std::ssize(reading.values) / width_;
  const bool is_coarse = time == std::floor(time) && unit_ * *rate_ > static_cast<double>(frames);
  if (time == last_time_ && (is_coarse || reading.start)) return Verdict::Follows;
  if (std::count(digests_.begin(), digests_.end(), digest_of(reading)) > 0) return Verdict::Repeats;
  if (time == last_time_) return Verdict::Follows;
  const double frames_back = position_of(last_time_) - position_of(time);
  return frames_back > static_cast<double>(longest_gap_) ? Verdict::BeginsAgain : Verdict::Repeats;
}

/// A clock that names no unit is followed from its first step that suits the rate in s, ms, us or ns. If
/// any rate will do, the unit is the one that comes nearest.
void SensorSignal::set_clock(const Reading& reading, Frames number) {
  const std::vector<double>& times = reading.clock.times;
  const auto at = static_cast<double>(number);
  if (reading.clock.has_unit) {
    unit_ = 1;
  } else {
    const ClockStep step =
        times.size() > 1 ? ClockStep{times.back() - times.front(), static_cast<double>(times.size() - 1)}
                         : ClockStep{times.front() - clock_time_, at - clock_frame_};
    if ((has_clock_ || times.size() > 1) && step.time > 0 && step.frames > 0) {
      const double unit = nearest_time_unit(step.time / step.frames, *rate_);
      if (resamples_ || std::abs(std::log2(step.time / step.frames * unit * *rate_)) <= 1.5) unit_ = unit;
      if (unit_ > 0 && times.size() == 1) return;
    }
    if (resamples_ && has_clock_ && unit_ == 0 && times.front() == clock_time_) return;
  }
  has_clock_ = true;
  clock_time_ = times.front();
  clock_frame_ = at;
}

void SensorSignal::add(const Reading& reading) {
  const Frames start = reading.start.value_or(next_start_);
  const Frames count = std::ssize(reading.values) / width_;
  const Frames known = has_begun_ ? std::clamp<Frames>(next_start_ - start, 0, count) : 0;
  const std::span<const double> fresh = std::span(reading.values).subspan(known * width_);
  const std::vector<double>& times = reading.clock.times;
  if (uses_times(reading) && unit_ == 0) set_clock(reading, start);

  double position = static_cast<double>(start);
  if (uses_times(reading) && unit_ > 0) {
    const auto is_absurd = [&](double time) { return !(std::abs(position_of(time)) < 0x1p51); };
    if (std::any_of(times.begin(), times.end(), is_absurd))
      throw Error("the time is too far from the first", "send times from one clock");
    position = position_of(times.front());
    if (times.size() == 1) base_.add_timed(position + static_cast<double>(known), fresh);
    for (Frames t = known; times.size() > 1 && t < count; ++t) {
      if (position_of(times[t]) >= 0)
        base_.add_timed(position_of(times[t]), fresh.subspan((t - known) * width_, width_));
    }
  } else if (uses_times(reading) && resamples_) {
    base_.add_timed(clock_frame_, fresh);  // They must wait for the rate, as later ones do.
  } else if (unit_ > 0) {
    base_.add_next(fresh);
  } else {
    base_.add_numbered(start + known, fresh);
  }

  if (uses_times(reading)) {
    constexpr std::size_t kMostDigests = 64;
    if (digests_.size() == kMostDigests) digests_.erase(digests_.begin() + 1);
    digests_.push_back(digest_of(reading));
    last_time_ = times.back();
  }
  if (rate_ && reading.clock.wall && !start_.has_date())
    start_ = reading.clock.wall->after(-position / *rate_);
  if (start == 0 && opening_.empty()) {
    constexpr Index kMostValues = 64;
    opening_.assign(reading.values.begin(),
                    reading.values.begin() + std::min(std::ssize(reading.values), kMostValues));
    opening_time_ = first_time(reading);
  }
  has_begun_ = true;
  next_start_ = start + count;
}

std::optional<Timestamp> SensorSignal::start() const {
  return start_.has_date() ? std::optional(start_) : std::nullopt;
}

std::optional<double> SensorSignal::wrong_rate() const {
  const std::optional<double> wrong = base_.wrong_rate();
  return wrong && rate_ ? std::optional(*wrong * *rate_) : std::nullopt;
}

void SensorSignal::exchange(Archive& archive) {
  base_.exchange(archive);
  auto kind = static_cast<Index>(start_.kind);
  archive.numbers(has_begun_, next_start_, opening_time_, has_clock_, clock_time_, clock_frame_, unit_,
                  last_time_, start_.seconds, kind);
  start_.kind = static_cast<Timestamp::Kind>(kind);
  archive.frames(opening_, 1);
  archive.frames(digests_, 1);
}

}  // namespace pl
