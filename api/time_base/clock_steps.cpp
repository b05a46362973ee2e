#include "api/time_base/clock_steps.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace pl {
namespace {

constexpr double kTimeUnits[] = {1, 1e-3, 1e-6, 1e-9};

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + static_cast<Index>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

double with_digits(double value, int digits) {
  const int places = digits - 1 - static_cast<int>(std::floor(std::log10(value)));
  const double scale = std::pow(10.0, std::abs(places));
  return places >= 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

/// The step above which rows are missing. A lost row doubles a step, but so, nearly, do jitter and a coarse
/// clock: at 750 Hz, times in whole milliseconds step by 1, 1, 2.
double least_gap(const std::vector<double>& periods) {
  const double usual = quantile(periods, 0.5);
  std::vector<double> deviations;
  for (const double period : periods) deviations.push_back(std::abs(period - usual));
  const double least = 1.5 * usual + 2 * quantile(deviations, 0.5);
  const bool are_long_steps_common = periods.size() >= 16 && quantile(periods, 0.8) > least;
  return are_long_steps_common ? std::max(least, 2.5 * usual) : least;
}

}  // namespace

MeasuredPeriod::MeasuredPeriod(std::span<const ClockStep> steps) {
  std::vector<double> periods;
  for (const ClockStep& step : steps) periods.push_back(step.time / step.frames);
  const double longest = least_gap(periods);
  lower_quartile_ = quantile(periods, 0.25);

  ClockStep all{0, 0};
  ClockStep even{0, 0};
  for (const ClockStep& step : steps) {
    all = {all.time + step.time, all.frames + step.frames};
    if (step.time / step.frames <= longest) even = {even.time + step.time, even.frames + step.frames};
  }
  overall_ = all.time / all.frames;
  period_ = even.time / even.frames;

  double squares = 0;
  double worst = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (std::abs(periods[i] / lower_quartile_ - 1) < 0.01)
      share_at_quartile_ += 1 / static_cast<double>(steps.size());
    if (periods[i] > longest) continue;
    ++count_;
    squares += std::pow(periods[i] / period_ - 1, 2);
    worst = std::max(worst, std::abs(steps[i].time - steps[i].frames * period_));
  }
  jitter_ = std::sqrt(squares / count_);
  // The errors of the times cancel within each stretch between gaps, but for those at its two ends.
  error_ = 1.5 * worst * std::sqrt(static_cast<double>(steps.size()) - count_ + 1) / even.time + 1e-9;
}

bool MeasuredPeriod::fits(double nominal) const {
  constexpr double kTolerance = 0.05 + 1e-6;
  const auto is_within = [&](double period, double doubt) {
    return std::abs(nominal / period - 1) <= kTolerance + doubt;
  };
  return is_within(period_, 4 * jitter_ / std::sqrt(count_)) || is_within(overall_, 0) ||
         (share_at_quartile_ >= 0.25 && std::abs(nominal / lower_quartile_ - 1) < 0.01);
}

double MeasuredPeriod::rate(double unit) const {
  const double measured = 1 / (period_ * unit);
  constexpr int kMostDigits = 6;
  for (int digits = 1; digits < kMostDigits; ++digits) {
    for (const double round : {with_digits(measured, digits), 1 / with_digits(1 / measured, digits)}) {
      if (std::abs(round / measured - 1) <= std::min(error_, 0.04)) return round;
    }
  }
  return with_digits(measured, kMostDigits);
}

std::optional<double> unix_time_unit(double time) {
  constexpr double kYear2000 = 946684800;
  constexpr double kYear2100 = 4102444800;
  for (const double unit : kTimeUnits) {
    if (time * unit >= kYear2000 && time * unit < kYear2100) return unit;
  }
  return std::nullopt;
}

double nearest_time_unit(double period, double rate) {
  const auto distance = [&](double unit) { return std::abs(std::log(period * unit * rate)); };
  return *std::min_element(std::begin(kTimeUnits), std::end(kTimeUnits),
                           [&](double a, double b) { return distance(a) < distance(b); });
}

}  // namespace pl
