#include "api/time_base/rate_converter.h"

#include <algorithm>
#include <cmath>

#include "ops/filters/design/windowed_sinc.h"

namespace pl {
namespace {

constexpr double kPointsAPeriod = 1024;

/// One side of the low-pass filter, over periods of the lower rate. It is flat up to 0.4 of that rate, and
/// stops all from 0.5. One table serves every ratio.
const std::vector<double>& low_pass_table() {
  static const std::vector<double> table = [] {
    const KaiserSinc response(0.4, 0.5, 110);
    std::vector<double> points(static_cast<std::size_t>(response.reach() * kPointsAPeriod));
    for (std::size_t i = 0; i < points.size(); ++i)
      points[i] = response(static_cast<double>(i) / kPointsAPeriod);
    return points;
  }();
  return table;
}

}  // namespace

Frames RateConverter::frame_from(Frames source_frame) const {
  constexpr double kRounding = 1e-6;
  return static_cast<Frames>(std::ceil(origin_ + static_cast<double>(source_frame) / ratio_ - kRounding));
}

double RateConverter::reach() const {
  return static_cast<double>(low_pass_table().size()) / kPointsAPeriod * std::max(1., ratio_);
}

std::optional<Frames> RateConverter::ready(GapFiller& source) {
  while (true) {
    if (window_.empty()) {
      if (!source.ready()) return std::nullopt;
      window_start_ = *source.ready();
      next_ = frame_from(window_start_);
      begins_part_ = true;
    } else {
      const double centre = source_position(static_cast<double>(next_));
      if (centre + reach() < static_cast<double>(window_end())) return next_;
      const bool has_ended = source.ready() ? source.begins_part() : !source.end();
      if (has_ended && next_ < frame_from(window_end())) return next_;
      if (has_ended) {
        window_.clear();
        continue;
      }
      const Frames spent = std::clamp<Frames>(static_cast<Frames>(centre - reach()) - 1 - window_start_, 0,
                                              window_end() - 1 - window_start_);
      window_.erase(window_.begin(), window_.begin() + spent * width_);
      window_start_ += spent;
      if (!source.ready()) return std::nullopt;
    }
    source.take(window_, 1024);
  }
}

Frames RateConverter::take(GapFiller& source, std::vector<double>& values, Frames most) {
  Frames count = 0;
  for (; count < most && ready(source) && (count == 0 || !begins_part_); ++count, ++next_) {
    begins_part_ = false;
    append_frame(values);
  }
  return count;
}

void RateConverter::append_frame(std::vector<double>& values) const {
  const std::vector<double>& table = low_pass_table();
  const double centre = source_position(static_cast<double>(next_));
  const double points_a_frame = kPointsAPeriod / std::max(1., ratio_);
  const Frames last = window_end() - 1;
  const auto end = static_cast<Frames>(std::ceil(centre + reach()));
  values.resize(values.size() + width_);
  const std::span<double> frame = std::span(values).last(width_);
  double sum = 0;
  for (auto at = static_cast<Frames>(std::ceil(centre - reach())); at < end; ++at) {
    const double point = std::abs(static_cast<double>(at) - centre) * points_a_frame;
    const auto below = static_cast<std::size_t>(point);
    if (below + 1 >= table.size()) continue;
    const double weight =
        table[below] + (point - static_cast<double>(below)) * (table[below + 1] - table[below]);
    const double* row = &window_[(std::clamp(at, window_start_, last) - window_start_) * width_];
    for (Index c = 0; c < width_; ++c) frame[c] += weight * row[c];
    sum += weight;
  }
  // The weights then sum to 1 at every ratio and phase, so a constant stays constant.
  for (double& value : frame) value /= sum;
}

void RateConverter::exchange(Archive& archive) {
  archive.numbers(ratio_, origin_, window_start_, next_, begins_part_);
  archive.frames(window_, width_);
}

}  // namespace pl
