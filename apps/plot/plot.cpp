#include "apps/plot/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pl {
namespace {

constexpr double kPageWidth = 1200;
constexpr double kTitleHeight = 30;
constexpr double kLaneHeight = 170;
constexpr double kAxisHeight = 46;

Box box_of(std::size_t row) {
  return {70, kTitleHeight + static_cast<double>(row) * (kTitleHeight + kLaneHeight), kPageWidth - 94,
          kLaneHeight};
}

double duration_of(const std::vector<PlotRow>& rows) {
  double duration = 0;
  for (const PlotRow& row : rows) {
    if (row.frames_per_unit > 0)
      duration = std::max(duration, static_cast<double>(row.lane->length()) / row.frames_per_unit);
  }
  return duration > 0 ? duration : 1;
}

/// About ten round numbers from 0 to `duration`.
std::vector<double> choose_ticks(double duration) {
  const double power = std::pow(10, std::floor(std::log10(duration / 12)));
  double step = 10 * power;
  for (const double factor : {5, 2}) {
    if (duration / (factor * power) <= 12) step = factor * power;
  }
  std::vector<double> ticks;
  for (int i = 0; i * step <= duration; ++i) ticks.push_back(i * step);
  return ticks;
}

}  // namespace

std::string draw_plot(const std::vector<PlotRow>& rows, TimeUnit unit) {
  const Box last = box_of(rows.size() - 1);
  const double duration = duration_of(rows);
  const double unit_width = last.width / duration;
  const std::vector<double> ticks = choose_ticks(duration);

  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' "
      "font-size='12' fill='#333'>\n<rect width='{0}' height='{1}' fill='white'/>\n",
      kPageWidth, last.bottom() + kAxisHeight);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const PlotRow& row = rows[i];
    const Box box = box_of(i);
    svg += fmt::format("<g font-weight='bold'>{}</g>\n", svg_text(box.left, box.top - 7, row.title));
    svg += fmt::format("<rect x='{}' y='{}' width='{}' height='{}' fill='#f4f5f7'/>\n", box.left, box.top,
                       box.width, box.height);
    for (const double tick : ticks) {
      svg += fmt::format("<path d='M{:.1f} {}v{}' stroke='#d5d8de'/>\n", box.left + tick * unit_width,
                         box.top, box.height + 4);
    }
    svg += row.lane->draw(box, row.frames_per_unit > 0 ? unit_width / row.frames_per_unit : box.width);
  }
  for (const double tick : ticks) {
    svg +=
        svg_text(last.left + tick * unit_width, last.bottom() + 18, fmt::format("{:.10g}", tick), "middle");
  }
  svg += svg_text(last.left + last.width / 2, last.bottom() + 37,
                  unit == TimeUnit::Second ? "time (s)" : "input frames", "middle");
  return svg + "</svg>\n";
}

}  // namespace pl
