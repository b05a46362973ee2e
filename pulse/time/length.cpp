#include "pulse/time/length.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/error.h"
#include "engine/limits.h"
#include "pulse/time/ratio.h"

namespace pl {
namespace {

// Values are whole numbers or simple fractions of them, so anything this close is rounding.
constexpr double kSlack = 1e-8;

}  // namespace

Length Length::variable() {
  Length t;
  t.step_ = 1;
  return t;
}

double Length::at(Frames t) const noexcept {
  const Frames laps = floor_div(t, period());
  return static_cast<double>(laps) * step_ + values_[t - laps * period()];
}

Frames Length::frames_at(Frames t) const noexcept { return std::max<Frames>(0, std::llround(at(t))); }

std::optional<double> Length::constant() const {
  const auto [least, greatest] = range();
  if (std::abs(step_) > kSlack || greatest - least > kSlack) return std::nullopt;
  return values_.front();
}

bool Length::is_monotone() const {
  return std::is_sorted(values_.begin(), values_.end()) && values_.back() <= values_.front() + step_;
}

std::pair<double, double> Length::range() const {
  const auto [least, greatest] = std::minmax_element(values_.begin(), values_.end());
  return {*least, *greatest};
}

Length Length::with_period(Frames new_period) const {
  constexpr Frames kLongestPeriod = 1 << 24;
  if (new_period > kLongestPeriod) {
    throw Error(fmt::format("the strides repeat only every {} frames", new_period), "use smaller strides");
  }
  spend_on_table(static_cast<double>(new_period), sizeof(double));
  Length result;
  result.values_.resize(new_period);
  for (Frames t = 0; t < new_period; ++t) result.values_[t] = at(t);
  const Frames laps = new_period / period();
  result.step_ = step_ * static_cast<double>(laps);
  return result;
}

Length Length::operator+(const Length& other) const {
  Length sum = with_period(std::lcm(period(), other.period()));
  for (Frames t = 0; t < sum.period(); ++t) sum.values_[t] += other.at(t);
  const Frames laps = sum.period() / other.period();
  sum.step_ += other.step_ * static_cast<double>(laps);
  return sum;
}

Length Length::operator*(double factor) const {
  spend_work(static_cast<double>(period()));
  Length product = *this;
  for (double& value : product.values_) value *= factor;
  if (step_ != 0) product.step_ *= factor;
  return product;
}

Length Length::operator/(double divisor) const {
  spend_work(static_cast<double>(period()));
  Length quotient = *this;
  for (double& value : quotient.values_) value /= divisor;
  if (step_ != 0) quotient.step_ /= divisor;
  return quotient;
}

Length Length::floor() const {
  Length result = with_period(period() * Ratio::nearest(step_).down);
  for (double& value : result.values_) value = std::floor(value + kSlack);
  result.step_ = std::round(result.step_);
  return result;
}

bool Length::operator==(const Length& other) const {
  const std::optional<double> difference = (*this - other).constant();
  return difference && std::abs(*difference) <= kSlack;
}

Length Length::of(const Length& inner) const {
  if (!(std::abs(inner.step_) <= 0x1p48))
    throw Error("a length grows too fast to count", "use smaller strides and upsampling factors");
  Length result =
      inner.with_period(inner.period() * (period() / std::gcd(period(), std::llround(inner.step_))));
  for (double& value : result.values_) value = at(std::llround(value));
  result.step_ = std::round(result.step_ / static_cast<double>(period())) * step_;
  return result;
}

Length Length::through(const Window& window) const {
  const Length positions =
      *this + static_cast<double>(window.pad_before + window.pad_after - window.extent() + 1);
  return (positions * static_cast<double>(window.upsample) / static_cast<double>(window.stride)).ceil();
}

Length min(const Length& a, const Length& b) {
  const Length difference = a - b;
  if (std::abs(difference.step_) > kSlack) return difference.step_ < 0 ? a : b;
  Length least = a.with_period(difference.period());
  for (Frames t = 0; t < least.period(); ++t) least.values_[t] = std::min(least.values_[t], b.at(t));
  return least;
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
