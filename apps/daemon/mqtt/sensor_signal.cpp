#include "apps/daemon/mqtt/sensor_signal.h"

#include <algorithm>
#include <cmath>

#include "engine/digest.h"
#include "engine/error.h"

namespace pl {
namespace {

/// The messages for which a sensor's clocks are compared.
constexpr Index kClockTrialMessages = 32;

double first_time(const Reading& reading) {
  return reading.clocks.empty() ? 0 : reading.clocks.front().times.front();
}

double digest_of(const Reading& reading) {
  Digest digest;
  digest.add_number(first_time(reading));
  for (const double value : reading.values) digest.add_number(value);
  return digest.as_number();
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
  if (!uses_times(reading) || clocks_.empty()) return Verdict::Follows;
  return judge_by_time(reading, clocks_[choose_clock(reading)]);
}

/// The reading itself counts, so that a time which is far out does not place it.
std::size_t SensorSignal::choose_clock(const Reading& reading) const {
  // Less than this may be only the rounding of a time.
  constexpr double kPlainUnsteadiness = 0.1;
  if (clocks_.size() < 2) return 0;
  std::vector<double> unsteadiness;
  for (SensorClock clock : clocks_) {
    clock.follow(reading, reading.start.value_or(next_start_));
    unsteadiness.push_back(clock.has_unit() ? clock.unsteadiness() : INFINITY);
  }
  const auto least = std::min_element(unsteadiness.begin(), unsteadiness.end());
  return unsteadiness.front() > 2 * *least + kPlainUnsteadiness ? least - unsteadiness.begin() : 0;
}

SensorSignal::Verdict SensorSignal::judge_by_time(const Reading& reading, const SensorClock& clock) const {
  const MessageClock* told = clock.find(reading);
  if (told == nullptr || !clock.has_unit()) return Verdict::Follows;
  const double time = told->times.front();
  const double last = clock.last_time();
  if (time > last) return Verdict::Follows;
  // A clock in whole seconds gives many messages one time, and those of a sensor at rest are all alike.
  const Frames frames = std::ssize(reading.values) / width_;
  const bool is_coarse = time == std::floor(time) && clock.frames_in(1) > static_cast<double>(frames);
  if (time == last && (is_coarse || reading.start)) return Verdict::Follows;
  if (std::count(digests_.begin(), digests_.end(), digest_of(reading)) > 0) return Verdict::Repeats;
  if (time == last) return Verdict::Follows;
  const bool is_far_back = clock.frames_in(last - time) > static_cast<double>(longest_gap_);
  return is_far_back ? Verdict::BeginsAgain : Verdict::Repeats;
}

std::vector<SensorClock> SensorSignal::clocks_after(const Reading& reading) const {
  std::vector<SensorClock> clocks = clocks_;
  if (!uses_times(reading)) return clocks;
  if (clocks.empty()) {
    for (const MessageClock& clock : reading.clocks)
      clocks.emplace_back(reading.clocks.size() > 1 ? clock.name : "", *rate_, resamples_);
  }
  std::swap(clocks.front(), clocks[choose_clock(reading)]);
  if (timed_messages_ >= kClockTrialMessages) clocks.erase(clocks.begin() + 1, clocks.end());
  for (SensorClock& clock : clocks) clock.follow(reading, reading.start.value_or(next_start_));
  return clocks;
}

/// Gives the time base the frames that it has not had, and returns the position of the reading's first.
double SensorSignal::place(const Reading& reading, const std::vector<SensorClock>& clocks) {
  const Frames start = reading.start.value_or(next_start_);
  const Frames count = std::ssize(reading.values) / width_;
  const Frames known = has_begun_ ? std::clamp<Frames>(next_start_ - start, 0, count) : 0;
  const std::span<const double> fresh = std::span(reading.values).subspan(known * width_);
  const MessageClock* told = clocks.empty() ? nullptr : clocks.front().find(reading);
  const bool has_unit = !clocks.empty() && clocks.front().has_unit();

  if (told != nullptr && has_unit) {
    const SensorClock& clock = clocks.front();
    const std::vector<double>& times = told->times;
    const auto is_absurd = [&](double time) { return !(std::abs(clock.position_of(time)) < 0x1p51); };
    if (std::any_of(times.begin(), times.end(), is_absurd))
      throw Error("the time is too far from the first", "send times from one clock");
    const double position = clock.position_of(times.front());
    if (times.size() == 1) base_.add_timed(position + static_cast<double>(known), fresh);
    for (Frames t = known; times.size() > 1 && t < count; ++t) {
      if (clock.position_of(times[t]) >= 0)
        base_.add_timed(clock.position_of(times[t]), fresh.subspan((t - known) * width_, width_));
    }
    return position;
  }
  if (told != nullptr && resamples_) {
    base_.add_timed(clocks.front().anchor_frame(), fresh);  // They must wait for the rate, as later ones do.
  } else if (has_unit) {
    base_.add_next(fresh);
  } else {
    base_.add_numbered(start + known, fresh);
  }
  return static_cast<double>(start);
}

void SensorSignal::add(const Reading& reading) {
  std::vector<SensorClock> clocks = clocks_after(reading);
  const double position = place(reading, clocks);
  clocks_ = std::move(clocks);

  if (uses_times(reading)) {
    constexpr std::size_t kMostDigests = 64;
    if (digests_.size() == kMostDigests) digests_.erase(digests_.begin() + 1);
    digests_.push_back(digest_of(reading));
    ++timed_messages_;
  }
  for (const MessageClock& clock : reading.clocks) {
    if (rate_ && clock.wall && !start_.has_date()) start_ = clock.wall->after(-position / *rate_);
  }
  const Frames start = reading.start.value_or(next_start_);
  if (start == 0 && opening_.empty()) {
    constexpr Index kMostValues = 64;
    opening_.assign(reading.values.begin(),
                    reading.values.begin() + std::min(std::ssize(reading.values), kMostValues));
    opening_time_ = first_time(reading);
  }
  has_begun_ = true;
  next_start_ = start + std::ssize(reading.values) / width_;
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
  archive.numbers(has_begun_, next_start_, opening_time_, timed_messages_, start_.seconds, kind);
  start_.kind = static_cast<Timestamp::Kind>(kind);
  clocks_.resize(archive.count(clocks_.size()), SensorClock("", rate_.value_or(1), resamples_));
  for (SensorClock& clock : clocks_) clock.exchange(archive);
  archive.frames(opening_, 1);
  archive.frames(digests_, 1);
}

}  // namespace pl
