#include "train/whitening.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pl {
namespace {

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(std::vector<double>& sum, double factor, const std::vector<double>& term) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
}

}  // namespace

Whitening::Whitening(const Sensitivity& sensitivity) : units_(sensitivity.variances) {
  // A bias has a slope with no variance. This gives it so large a unit that it takes up all of an offset.
  constexpr double kLeastVariance = 1e-12;
  for (std::size_t i = 0; i < units_.size(); ++i) {
    for (const std::vector<double>& mean : sensitivity.means) units_[i] += kLeastVariance * mean[i] * mean[i];
    units_[i] = units_[i] > 0 ? 1 / std::sqrt(units_[i]) : 0;
  }
  for (std::vector<double> axis : sensitivity.means) {
    for (std::size_t i = 0; i < axis.size(); ++i) axis[i] *= units_[i];
    for (const Direction& earlier : directions_)
      add_multiple(axis, -dot_product(axis, earlier.axis), earlier.axis);
    const double length = std::sqrt(dot_product(axis, axis));
    if (length < 1) continue;
    for (double& part : axis) part /= length;
    directions_.push_back({std::move(axis), 1 / std::hypot(1.0, length)});
  }
}

void Whitening::shrink(std::vector<double>& vector) const {
  for (const auto& [axis, shrinking] : directions_)
    add_multiple(vector, (shrinking - 1) * dot_product(vector, axis), axis);
}

std::vector<double> Whitening::whiten_gradient(std::vector<double> gradient) const {
  for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] *= units_[i];
  shrink(gradient);
  return gradient;
}

std::vector<double> Whitening::weight_step(std::vector<double> step) const {
  shrink(step);
  for (std::size_t i = 0; i < step.size(); ++i) step[i] *= units_[i];
  return step;
}

std::vector<double> Whitening::step_to_means(const std::vector<double>& gradient) const {
  std::vector<double> step(gradient.size());
  for (const Direction& direction : directions_)
    add_multiple(step, -dot_product(gradient, direction.axis) / 2, direction.axis);
  return step;
}

std::vector<double> WhitenedGroup::take(const std::vector<double>& all) const {
  std::vector<double> own(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) own[i] = all[places[i]];
  return own;
}

void WhitenedGroup::put(const std::vector<double>& own, std::vector<double>& all) const {
  for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = own[i];
}

}  // namespace pl
