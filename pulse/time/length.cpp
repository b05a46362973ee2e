#include "pulse/time/length.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/error.h"
#include "pulse/time/ratio.h"

namespace pl {
namespace {

// Values are whole numbers or simple fractions of them, so anything this close is rounding.
constexpr double kSlack = 1e-8;

}  // namespace

Length::Length(Values values, double step) : step_(step) {
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  const double least = *lowest;
  const double greatest = *highest;
  const bool rises = std::is_sorted(values.begin(), values.end());
  lap_ = std::make_shared<const Lap>(Lap{std::move(values), least, greatest, rises});
}

Length Length::variable() { return {Values{0}, 1}; }

double Length::at(Frames t) const noexcept {
  const Frames laps = floor_div(t, period());
  return static_cast<double>(laps) * step_ + lap_->values[t - laps * period()];
}

Frames Length::frames_at(Frames t) const noexcept { return std::max<Frames>(0, std::llround(at(t))); }

std::optional<double> Length::constant() const {
  const auto [least, greatest] = range();
  if (std::abs(step_) > kSlack || greatest - least > kSlack) return std::nullopt;
  return lap_->values.front();
}

bool Length::is_monotone() const { return lap_->rises && lap_->greatest <= lap_->least + step_; }

Length::Values Length::values_over(Frames ticks) const {
  constexpr Frames kLongestPeriod = 1 << 24;
  if (ticks > kLongestPeriod) {
    throw Error(fmt::format("the strides repeat only every {} frames", ticks), "use smaller strides");
  }
  Values values(ticks);
  for (Frames t = 0; t < ticks; ++t) values[t] = at(t);
  return values;
}

double Length::step_over(Frames ticks) const {
  const Frames laps = ticks / period();
  return step_ * static_cast<double>(laps);
}

Length Length::operator+(const Length& other) const {
  const Frames ticks = std::lcm(period(), other.period());
  Values sums = values_over(ticks);
  for (Frames t = 0; t < ticks; ++t) sums[t] += other.at(t);
  return {std::move(sums), step_over(ticks) + other.step_over(ticks)};
}

Length Length::operator*(double factor) const {
  if (factor == 1) return *this;
  Values products = lap_->values;
  for (double& value : products) value *= factor;
  return {std::move(products), step_ == 0 ? 0 : step_ * factor};
}

Length Length::operator/(double divisor) const {
  if (divisor == 1) return *this;
  Values quotients = lap_->values;
  for (double& value : quotients) value /= divisor;
  return {std::move(quotients), step_ == 0 ? 0 : step_ / divisor};
}

Length Length::floor() const {
  // The rounding repeats once the step has added up to a whole number.
  const Frames ticks = period() * Ratio::nearest(step_).down;
  Values values = values_over(ticks);
  for (double& value : values) value = std::floor(value + kSlack);
  return {std::move(values), std::round(step_over(ticks))};
}

bool Length::operator==(const Length& other) const {
  if (lap_ == other.lap_ && step_ == other.step_) return true;
  const std::optional<double> difference = (*this - other).constant();
  return difference && std::abs(*difference) <= kSlack;
}

Length Length::of(const Length& inner) const {
  if (!(std::abs(inner.step_) <= 0x1p48))
    throw Error("a length grows too fast to count", "use smaller strides and upsampling factors");
  const Frames ticks = inner.period() * (period() / std::gcd(period(), std::llround(inner.step_)));
  Values values = inner.values_over(ticks);
  for (double& value : values) value = at(std::llround(value));
  return {std::move(values), std::round(inner.step_over(ticks) / static_cast<double>(period())) * step_};
}

Length Length::through(const Window& window) const {
  const Length positions =
      *this + static_cast<double>(window.pad_before + window.pad_after - window.extent() + 1);
  return (positions * static_cast<double>(window.upsample) / static_cast<double>(window.stride)).ceil();
}

Length min(const Length& a, const Length& b) {
  const Length difference = a - b;
  if (std::abs(difference.step_) > kSlack) return difference.step_ < 0 ? a : b;
  const Frames ticks = difference.period();
  Length::Values least = a.values_over(ticks);
  for (Frames t = 0; t < ticks; ++t) least[t] = std::min(least[t], b.at(t));
  return {std::move(least), a.step_over(ticks)};
}

std::string to_string(const Length& length) {
  if (const auto constant = length.constant()) return fmt::to_string(*constant);
  const Ratio slope = Ratio::nearest(length.slope());
  const std::string term = fmt::format("{}T{}", slope.up == 1 ? "" : fmt::to_string(slope.up),
                                       slope.down == 1 ? "" : fmt::format("/{}", slope.down));
  const auto offset = (length - Length::variable() * length.slope()).constant();
  if (!offset) return "about " + term;
  return *offset == 0 ? term : fmt::format("{} {} {}", term, *offset < 0 ? '-' : '+', std::abs(*offset));
}

}  // namespace pl
