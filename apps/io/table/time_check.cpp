#include "apps/io/table/time_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/io/text.h"

namespace pl {
namespace {

constexpr double kMostPeriods = 1.5;

}  // namespace

TimeCheck::TimeCheck(double rate, std::optional<double> unit)
    : rate_(rate),
      readings_(unit ? std::vector<Reading>{{*unit}} : std::vector<Reading>{{1}, {1e-3}, {1e-6}, {1e-9}}) {}

void TimeCheck::add(double time, Index line) {
  if (rows_++ == 0) first_time_ = last_time_ = time;
  for (Reading& reading : readings_) {
    const double step = (time - last_time_) * reading.unit;
    const double periods = step * rate_;
    if (periods > 1.0 / 30 && periods < 30) ++reading.votes;
    // Decimal times round, and a step of just 1.5 periods is still allowed.
    if ((periods >= 0 && periods <= kMostPeriods + 1e-6) || reading.uneven_steps++ > 0) continue;
    reading.first_line = line;
    reading.first_step = step;
  }
  last_time_ = time;
}

std::optional<std::string> TimeCheck::uneven_steps() const {
  const Reading& reading = best_reading();
  if (reading.uneven_steps == 0) return std::nullopt;
  return fmt::format(
      "line {}: the time {} by {:.4g} s, where a frame at {:.10g} Hz takes {:.4g} s ({} in {})",
      reading.first_line, reading.first_step < 0 ? "goes backwards" : "jumps", std::abs(reading.first_step),
      rate_, 1 / rate_, count_of(reading.uneven_steps, "uneven step"), count_of(rows_, "row"));
}

std::optional<std::string> TimeCheck::wrong_rate() const {
  constexpr Index kFewestRows = 16;
  const double seconds = (last_time_ - first_time_) * best_reading().unit;
  const double rate = static_cast<double>(rows_ - 1) / seconds;
  if (rows_ < kFewestRows || seconds <= 0 || rate <= kMostPeriods * rate_) return std::nullopt;
  return fmt::format("the times advance at about {:.4g} Hz, and not {:.10g} Hz", rate, rate_);
}

const TimeCheck::Reading& TimeCheck::best_reading() const {
  return *std::max_element(readings_.begin(), readings_.end(),
                           [](auto& a, auto& b) { return a.votes < b.votes; });
}

}  // namespace pl
