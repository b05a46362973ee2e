#include "api/time_base/time_base.h"

#include <algorithm>
#include <cmath>

#include "engine/error.h"

namespace pl {
namespace {

/// Decimal times round, so each bound has a little slack.
constexpr double kOnGrid = 0.25 + 1e-6;
constexpr double kLongestStep = 1.5 + 1e-6;
/// A clock that advances by less than this for each frame stands still.
constexpr double kLeastStep = 0.1;
/// A row that is earlier than the last by more is not late: the clock has been set back.
constexpr double kMostLate = 4;

double period_of(const ClockStep& sum) { return sum.frames > 0 ? sum.time / sum.frames : 1; }

}  // namespace

TimeBase::TimeBase(Index width, GapPolicy policy, Frames longest_gap)
    : width_(width), longest_gap_(longest_gap), filler_(width, policy, longest_gap), between_(width) {}

void TimeBase::check_position(double position) {
  if (!(std::abs(position) < 0x1p52))
    throw Error("the time is too far from the first", "correct it, or leave the row out");
}

void TimeBase::add_numbered(Frames start, std::span<const double> frames) {
  if (!row_.empty()) return add_timed(static_cast<double>(start), frames);
  const Frames known =
      std::clamp<Frames>(filler_.end().value_or(start) - start, 0, std::ssize(frames) / width_);
  filler_.add_run(start + known, frames.subspan(known * width_));
}

void TimeBase::add_next(std::span<const double> frames) {
  if (row_.empty()) return add_numbered(filler_.end().value_or(0), frames);
  const double period = period_of(usual_);
  place_evenly(row_position_ + period, period, std::exchange(repeats_, {}));
  place_evenly(row_position_ + period, period, frames);
  frames_at_reading_ += std::ssize(frames) / width_;
}

void TimeBase::add_timed(double position, std::span<const double> frames) {
  check_position(position);
  const Frames count = std::ssize(frames) / width_;
  if (!row_.empty()) {
    const double step = position - reading_;
    if (step < -kMostLate * static_cast<double>(count)) {
      end_part();
      ++restarts_;
    } else if (step < 0) {
      late_rows_ += count;
      return;
    } else if (step < std::min(kLeastStep * static_cast<double>(frames_at_reading_), 0.5)) {
      // A clock that has never moved, or has stopped, is not waited for.
      if (!has_advanced_ || frames_at_reading_ > longest_gap_) return add_next(frames);
      repeats_.insert(repeats_.end(), frames.begin(), frames.end());
      frames_at_reading_ += count;
      return;
    } else {
      follow_clock(position);
    }
  }
  reading_ = position;
  frames_at_reading_ = count;
  place_evenly(position, period_of(usual_), frames);
}

void TimeBase::follow_clock(double position) {
  has_advanced_ = true;
  measure({position - reading_, static_cast<double>(frames_at_reading_)});
  if (repeats_.empty()) return;
  const Frames count = std::ssize(repeats_) / width_;
  const double even = (position - row_position_) / static_cast<double>(count + 1);
  const double spacing = even > 0 && even <= kLongestStep ? even : period_of(usual_);
  place_evenly(row_position_ + spacing, spacing, std::exchange(repeats_, {}));
}

void TimeBase::measure(ClockStep step) {
  if (std::abs(period_of(step) - 1) < 0.1) usual_ = {usual_.time + step.time, usual_.frames + step.frames};
  steps_.push_back(step);
  // The first verdict comes soon, and so does the one that may lift a bad one.
  if (steps_.size() < (has_measured_ && !wrong_rate() ? 128 : 32)) return;
  const MeasuredPeriod measured(std::exchange(steps_, {}));
  wrong_rate_ = measured.fits(1) ? 0 : 1 / measured.period();
  has_measured_ = true;
}

void TimeBase::place_evenly(double first, double spacing, std::span<const double> frames) {
  for (Frames i = 0; i < std::ssize(frames) / width_; ++i)
    place(first + static_cast<double>(i) * spacing, frames.subspan(i * width_, width_));
}

void TimeBase::place(double position, std::span<const double> row) {
  const Frames nearest = std::llround(position);
  const bool is_on_grid = std::abs(position - static_cast<double>(nearest)) <= kOnGrid;
  if (row_.empty()) {
    next_ = std::max(nearest, filler_.end().value_or(nearest));
  } else if (position <= row_position_) {
    ++late_rows_;
    return;
  } else if (position - row_position_ > kLongestStep) {
    place_last_row();
    next_ = std::max(next_, nearest);
  } else {
    while (is_on_grid ? next_ < nearest : static_cast<double>(next_) < position) {
      const double share = (static_cast<double>(next_) - row_position_) / (position - row_position_);
      for (Index c = 0; c < width_; ++c) {
        const bool has_both = std::isfinite(row_[c]) && std::isfinite(row[c]);
        between_[c] = has_both ? std::lerp(row_[c], row[c], share) : share < 0.5 ? row_[c] : row[c];
      }
      emit(next_, between_);
    }
  }
  if (nearest == next_ && (is_on_grid || static_cast<double>(nearest) < position)) emit(nearest, row);
  row_.assign(row.begin(), row.end());
  row_position_ = position;
}

/// With no neighbour after it, a row at 6.6 is frame 7.
void TimeBase::place_last_row() {
  if (!row_.empty() && std::llround(row_position_) == next_) emit(next_, row_);
}

void TimeBase::emit(Frames number, std::span<const double> frame) {
  filler_.add(number, frame);
  next_ = number + 1;
}

void TimeBase::end_part() {
  const double period = period_of(usual_);
  place_evenly(row_position_ + period, period, std::exchange(repeats_, {}));
  place_last_row();
  row_.clear();
  filler_.end_part();
}

void TimeBase::exchange(Archive& archive) {
  filler_.exchange(archive);
  archive.numbers(reading_, frames_at_reading_, has_advanced_, usual_.time, usual_.frames, has_measured_,
                  wrong_rate_, row_position_, next_);
  archive.frames(row_, width_, 0, 1);
  archive.frames(repeats_, width_);
  steps_.resize(archive.count(steps_.size()));
  for (ClockStep& step : steps_) archive.numbers(step.time, step.frames);
}

}  // namespace pl
