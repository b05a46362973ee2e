#include "apps/plot/plot.h"

#include <fmt/format.h>

#include <algorithm>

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

}  // namespace

std::string draw_plot(const std::vector<PlotRow>& rows, TimeUnit unit) {
  const Box last = box_of(rows.size() - 1);
  const double duration = duration_of(rows);
  const double unit_width = last.width / duration;
  const std::vector<double> ticks = choose_ticks(duration);

  std::string svg = svg_page(kPageWidth, last.bottom() + kAxisHeight);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const PlotRow& row = rows[i];
    const Box box = box_of(i);
    svg += svg_panel(box, row.title);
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
