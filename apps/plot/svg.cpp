#include "apps/plot/svg.h"

#include <fmt/format.h>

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

std::string svg_axis_ends(const Box& box, std::string_view bottom, std::string_view top) {
  return svg_text(box.left - 6, box.bottom(), bottom, "end") +
         svg_text(box.left - 6, box.top + 9, top, "end");
}

}  // namespace pl
