#include <fmt/format.h>

#include <array>

#include "apps/plot/lane.h"
#include "apps/plot/summary.h"

namespace pl {
namespace {

constexpr Index kShades = 24;
constexpr Index kMostRows = 96;
constexpr double kDecibelsShown = 80;

/// From dark blue through red to pale yellow, in rising lightness.
std::string colour_of(Index shade) {
  constexpr double kStops[][3] = {{10, 8, 50}, {90, 20, 120}, {190, 55, 90}, {245, 140, 40}, {252, 250, 180}};
  const double place = 4.0 * static_cast<double>(shade) / (kShades - 1);
  const Index stop = std::min<Index>(static_cast<Index>(place), 3);
  const auto mixed = [&](int c) {
    return std::lround(std::lerp(kStops[stop][c], kStops[stop + 1][c], place - static_cast<double>(stop)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", mixed(0), mixed(1), mixed(2));
}

/// A frame's values as a column of colours, the first at the bottom. Frames of [bins, 2] are complex.
class SpectrogramLane final : public PlotLane {
 public:
  explicit SpectrogramLane(const FrameType& type)
      : type_(type),
        is_complex_(without_unit_axes(type.shape).size() > 1 && type.shape.back() == 2),
        bins_(type.size() / (is_complex_ ? 2 : 1)),
        summary_(std::min(bins_, kMostRows), 768) {}

  void write(const std::byte* frames, Frames count) override {
    for (Frames t = 0; t < count; ++t) {
      values_.clear();
      for_each_value(type_, frames + t * type_.bytes(), 1, [&](double value) { values_.push_back(value); });
      const std::span<Range> column = summary_.add_frame();
      for (Index bin = 0; bin < bins_; ++bin) {
        const double value = is_complex_ ? std::hypot(values_[2 * bin], values_[2 * bin + 1]) : values_[bin];
        column[bin * summary_.rows() / bins_].include(value);
        values_seen_.include(value);
        if (std::isfinite(value)) sum_ += value;
      }
    }
  }

  Frames length() const override { return summary_.frames(); }

  std::string draw(const Box& box, double frame_width) const override {
    if (values_seen_.empty()) return "";
    const Range scale = shown_range();
    // One unit across is a column, and one up is a row.
    const auto column_frames = static_cast<double>(summary_.first_frame(1));
    std::string svg = fmt::format(
        "<svg x='{}' y='{}' width='{:.2f}' height='{}' viewBox='0 0 {} {}' preserveAspectRatio='none' "
        "shape-rendering='crispEdges'>\n",
        box.left, box.top, static_cast<double>(length()) * frame_width, box.height,
        static_cast<double>(length()) / column_frames, summary_.rows());
    const std::array<std::string, kShades> paths = paths_by_shade(scale);
    for (Index shade = 0; shade < kShades; ++shade) {
      if (!paths[shade].empty())
        svg += fmt::format("<path fill='{}' d='{}'/>\n", colour_of(shade), paths[shade]);
    }
    const std::string key =
        fmt::format("dark {:.3g} to light {:.3g}{}", scale.low, scale.high, in_decibels() ? " dB" : "");
    return svg + "</svg>\n" + svg_axis_ends(box, "0", fmt::to_string(bins_ - 1)) +
           svg_text(box.right(), box.top - 7, key, "end");
  }

 private:
  /// Features are often logarithms already. Magnitudes are not, and on a linear scale are nearly all dark.
  bool in_decibels() const {
    const double mean = sum_ / static_cast<double>(length() * bins_);
    return values_seen_.high > 0 && (is_complex_ || (values_seen_.low >= 0 && 20 * mean < values_seen_.high));
  }

  double shown(double value) const { return in_decibels() ? 20 * std::log10(value) : value; }

  Range shown_range() const {
    const double high = shown(values_seen_.high);
    return {in_decibels() ? high - kDecibelsShown : values_seen_.low, high};
  }

  /// Each run of cells of one shade is a rectangle.
  std::array<std::string, kShades> paths_by_shade(const Range& scale) const {
    std::array<std::string, kShades> paths;
    for (Index row = 0; row < summary_.rows(); ++row) {
      const auto shade_at = [&](Index column) {
        const Range& cell = summary_.at(column, row);
        return cell.empty() ? 0 : std::lround(scale.fraction_of(shown(cell.high)) * (kShades - 1));
      };
      for (Index begin = 0, end = 0; begin < summary_.columns(); begin = end) {
        const Index shade = shade_at(begin);
        while (end < summary_.columns() && shade_at(end) == shade) ++end;
        paths[shade] += fmt::format("M{0} {1}H{2}v1H{0}", begin, summary_.rows() - 1 - row, end);
      }
    }
    return paths;
  }

  FrameType type_;
  bool is_complex_;
  Index bins_;
  Summary summary_;
  Range values_seen_;
  double sum_ = 0;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<PlotLane> make_spectrogram_lane(const FrameType& type) {
  return std::make_unique<SpectrogramLane>(type);
}

}  // namespace pl
