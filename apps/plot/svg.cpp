#include "apps/plot/svg.h"

#include <fmt/format.h>

#include <cmath>

#include "apps/io/text.h"

namespace pl {

std::string svg_text(double x, double y, std::string_view text, std::string_view anchor) {
  std::string escaped;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      default: escaped += letter;
    }
  }
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, escaped);
}

std::string svg_page(double width, double height) {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='#333'>\n<rect width='{0}' height='{1}' fill='white'/>\n",
      width, height);
}

std::string svg_panel(const Box& box, std::string_view title) {
  return fmt::format(
      "<g font-weight='bold'>{}</g>\n<rect x='{}' y='{}' width='{}' height='{}' fill='#f4f5f7'/>\n",
      svg_text(box.left, box.top - 7, title), box.left, box.top, box.width, box.height);
}

std::vector<double> choose_ticks(double end) {
  const double power = std::pow(10, std::floor(std::log10(end / 12)));
  double step = 10 * power;
  for (const double factor : {5, 2}) {
    if (end / (factor * power) <= 12) step = factor * power;
  }
  std::vector<double> ticks;
  for (int i = 0; i * step <= end; ++i) ticks.push_back(i * step);
  return ticks;
}

std::string svg_axis_ends(const Box& box, std::string_view bottom, std::string_view top) {
  return svg_text(box.left - 6, box.bottom(), bottom, "end") +
         svg_text(box.left - 6, box.top + 9, top, "end");
}

}  // namespace pl
