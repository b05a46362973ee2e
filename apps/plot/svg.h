#pragma once

#include <string>
#include <string_view>

namespace pl {

/// A rectangle on the page, in pixels, with y downwards.
struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  double right() const { return left + width; }
  double bottom() const { return top + height; }
};

/// A <text> element that shows `text` whatever it holds. `anchor` is "start", "middle" or "end".
std::string svg_text(double x, double y, std::string_view text, std::string_view anchor = "start");

/// Labels the bottom and the top of a box's vertical axis.
std::string svg_axis_ends(const Box& box, std::string_view bottom, std::string_view top);

}  // namespace pl
