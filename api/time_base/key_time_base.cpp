#include "api/time_base/key_time_base.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pl {
namespace {

bool can_resample(double ratio) {
  return ratio >= 1 / KeyTimeBase::kMostRatio && ratio <= KeyTimeBase::kMostRatio;
}

}  // namespace

KeyTimeBase::KeyTimeBase(Index width, GapPolicy policy, Frames longest_gap, double rate, bool resamples)
    : width_(width),
      policy_(policy),
      longest_gap_(longest_gap),
      rate_(rate),
      resamples_(resamples),
      base_(width, policy, longest_gap),
      converter_(width, 1, 0) {}

void KeyTimeBase::add_numbered(Frames start, std::span<const double> frames) {
  if (converts() || !held_.empty()) return add_next(frames);
  base_.add_numbered(start, frames);
}

void KeyTimeBase::add_timed(double position, std::span<const double> frames) {
  TimeBase::check_position(position);
  if (!frames.empty()) accept(position, frames);
}

void KeyTimeBase::add_next(std::span<const double> frames) {
  if (!frames.empty()) accept(NAN, frames);
}

void KeyTimeBase::end_part() { accept(NAN, {}); }

bool KeyTimeBase::needs_measuring(double position) const {
  if (!resamples_ || std::isnan(position)) return false;
  if (!has_times_) return true;
  const std::optional<double> wrong = base_.wrong_rate();
  return wrong && can_resample(*wrong * converter_.ratio()) && position > last_position_;
}

void KeyTimeBase::accept(double position, std::span<const double> frames) {
  if (held_.empty() && !needs_measuring(position)) return pass_on(position, frames);
  held_.push_back({position, {frames.begin(), frames.end()}});
  release_held();
}

void KeyTimeBase::pass_on(double position, std::span<const double> frames) {
  if (frames.empty()) return base_.end_part();
  if (std::isnan(position)) return base_.add_next(frames);
  has_times_ = true;
  last_position_ = position;
  base_.add_timed(std::clamp(converter_.source_position(position), -0x1p51, 0x1p51), frames);
}

void KeyTimeBase::release_held() {
  while (!held_.empty()) {
    const std::optional<double> ratio = measured_ratio();
    if (!ratio || !change_ratio(*ratio)) return;
    do {
      pass_on(held_.front().position, held_.front().frames);
      held_.pop_front();
    } while (!held_.empty() && !needs_measuring(held_.front().position));
  }
}

/// It looks no further than it must, so the result does not depend on how many more rows have come.
std::optional<double> KeyTimeBase::measured_ratio() const {
  constexpr std::size_t kSteps = 32;
  // A key whose messages are far apart is not kept waiting for so many.
  constexpr std::size_t kFewestSteps = 4;
  constexpr double kSeconds = 10;
  // Nor is one whose clock stands still, or that would fill the memory.
  constexpr Index kMostRows = 4096;
  constexpr Index kMostValues = Index{1} << 20;

  std::vector<ClockStep> steps;
  double reading = held_.front().position;
  double frames = 0;
  Index rows = 0;
  Index values = 0;
  for (const Held& held : held_) {
    if (held.position > reading) steps.push_back({held.position - reading, frames});
    if (held.position > reading || held.position < reading) {
      reading = held.position;
      frames = 0;
    }
    const Frames count = std::ssize(held.frames) / width_;
    frames += static_cast<double>(count);
    const bool is_enough =
        held.frames.empty() || steps.size() == kSteps || ++rows == kMostRows || values > kMostValues ||
        (steps.size() >= kFewestSteps && reading - held_.front().position >= kSeconds * rate_);
    values += std::ssize(held.frames);
    if (!is_enough) continue;
    if (steps.empty()) return converter_.ratio();
    const MeasuredPeriod measured(steps);
    const double ratio = measured.rate(1 / rate_) / rate_;
    return measured.fits(1) || !can_resample(ratio) ? 1 : ratio;
  }
  return std::nullopt;
}

/// False while frames at the old ratio are still to be taken.
bool KeyTimeBase::change_ratio(double ratio) {
  if (ratio == converter_.ratio() && !base_.wrong_rate()) return true;
  base_.end_part();
  if (first_ready()) return false;
  collect_gaps();
  base_ = base_at(ratio);
  converter_ = RateConverter(width_, ratio, ratio == 1 ? 0 : held_.front().position);
  may_overlap_ = has_times_;
  return true;
}

/// A long gap takes as long at any rate.
TimeBase KeyTimeBase::base_at(double ratio) const {
  const double longest = std::min(std::ceil(static_cast<double>(longest_gap_) * ratio), 0x1p53);
  return {width_, policy_, static_cast<Frames>(longest)};
}

std::optional<double> KeyTimeBase::wrong_rate() const {
  const std::optional<double> wrong = base_.wrong_rate();
  if (!wrong) return std::nullopt;
  const double ratio = *wrong * converter_.ratio();
  return resamples_ && can_resample(ratio) ? std::nullopt : std::optional(ratio);
}

std::optional<double> KeyTimeBase::source_period() const {
  if (!held_.empty() || (resamples_ && !has_times_)) return std::nullopt;
  return 1 / converter_.ratio();
}

std::optional<Frames> KeyTimeBase::first_ready() {
  while (true) {
    const std::optional<Frames> first =
        converts() ? converter_.ready(base_.signal()) : base_.signal().ready();
    if (!first || !may_overlap_ || *first >= taken_end_) return first;
    std::vector<double> dropped;
    take_ready(dropped, 1);
  }
}

Frames KeyTimeBase::take_ready(std::vector<double>& values, Frames most) {
  return converts() ? converter_.take(base_.signal(), values, most) : base_.signal().take(values, most);
}

std::optional<Frames> KeyTimeBase::ready() {
  if (!first_ready()) release_held();
  return first_ready();
}

bool KeyTimeBase::begins_part() {
  return ready() && (may_overlap_ || (converts() ? converter_.begins_part() : base_.signal().begins_part()));
}

Frames KeyTimeBase::take(std::vector<double>& values, Frames most) {
  const std::optional<Frames> first = ready();
  if (!first) return 0;
  const Frames count = take_ready(values, most);
  taken_end_ = *first + count;
  may_overlap_ = false;
  return count;
}

void KeyTimeBase::collect_gaps() {
  for (const Gap& gap : base_.signal().take_gaps()) {
    const Frames first = converter_.frame_from(gap.frame);
    const Frames missing = std::max<Frames>(converter_.frame_from(gap.frame + gap.missing) - first, 1);
    gaps_.push_back(converts() ? Gap{first, missing, gap.policy} : gap);
  }
}

std::vector<Gap> KeyTimeBase::take_gaps() {
  collect_gaps();
  return std::exchange(gaps_, {});
}

void KeyTimeBase::exchange(Archive& archive) {
  const double ratio = converter_.ratio();
  converter_.exchange(archive);
  Archive::require(can_resample(converter_.ratio()));
  if (converter_.ratio() != ratio) base_ = base_at(converter_.ratio());
  base_.exchange(archive);
  archive.numbers(has_times_, last_position_, taken_end_, may_overlap_);
  held_.resize(archive.count(held_.size()));
  for (Held& held : held_) {
    archive.numbers(held.position);
    archive.frames(held.frames, width_);
  }
  Archive::require(held_.empty() || (std::isfinite(held_.front().position) && !held_.front().frames.empty()));
}

}  // namespace pl
