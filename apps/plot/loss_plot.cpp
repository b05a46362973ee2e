#include "apps/plot/loss_plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/plot/svg.h"

namespace pl {
namespace {

constexpr Box kBox{70, 34, 806, 400};

struct Curve {
  std::string_view label;
  std::string_view colour;
  /// Steps, and the logarithm of the loss.
  std::vector<std::pair<double, double>> points;

  void add(Index step, std::optional<double> loss) {
    if (loss && std::isnormal(*loss)) points.emplace_back(step, std::log10(*loss));
  }
};

}  // namespace

std::string draw_loss_plot(const FitResult& result, std::string_view title, bool has_held_out) {
  Curve training{"training", "#8a94a6"};
  Curve judged{has_held_out ? "held out" : "whole recording", "#d9480f"};
  for (const Checkpoint& point : result.curve) {
    training.add(point.step, point.training);
    judged.add(point.step, point.held_out);
  }
  double lowest = judged.points.empty() ? 0 : judged.points.front().second;
  double highest = lowest;
  for (const Curve* curve : {&training, &judged}) {
    for (const auto& point : curve->points) {
      lowest = std::min(lowest, point.second);
      highest = std::max(highest, point.second);
    }
  }
  const int bottom = static_cast<int>(std::floor(lowest));
  const int top = std::max(static_cast<int>(std::ceil(highest)), bottom + 1);
  const auto steps = static_cast<double>(std::max<Index>(result.steps, 1));
  const auto x_of = [&](double step) { return kBox.left + kBox.width * step / steps; };
  const auto y_of = [&](double power) {
    return kBox.bottom() - kBox.height * (power - bottom) / (top - bottom);
  };

  std::string svg = svg_page(kBox.right() + 24, kBox.bottom() + 46) + svg_panel(kBox, title);
  for (int power = bottom; power <= top; power += (top - bottom) / 16 + 1) {
    svg += fmt::format("<path d='M{} {:.1f}h{}' stroke='#d5d8de'/>\n", kBox.left, y_of(power), kBox.width);
    svg += svg_text(kBox.left - 6, y_of(power) + 4, fmt::format("{:g}", std::pow(10.0, power)), "end");
  }
  for (const double tick : choose_ticks(steps)) {
    if (tick == std::floor(tick))
      svg += svg_text(x_of(tick), kBox.bottom() + 18, fmt::format("{:.0f}", tick), "middle");
  }
  svg += svg_text(x_of(steps / 2), kBox.bottom() + 37, "step", "middle");
  for (double y = kBox.top + 20; const Curve* curve : {&training, &judged}) {
    std::string points;
    for (const auto& [step, power] : curve->points)
      points += fmt::format("{:.1f},{:.1f} ", x_of(step), y_of(power));
    svg += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'/>\n", points,
                       curve->colour);
    svg += fmt::format("<g fill='{}'>{}</g>\n", curve->colour,
                       svg_text(kBox.right() - 10, y, curve->label, "end"));
    y += 16;
  }
  if (std::isnormal(result.best.held_out)) {
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='4' fill='{}'/>\n",
                       x_of(static_cast<double>(result.best.step)), y_of(std::log10(result.best.held_out)),
                       judged.colour);
  }
  return svg + "</svg>\n";
}

}  // namespace pl
