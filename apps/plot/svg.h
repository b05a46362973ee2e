#pragma once

#include <string>
#include <string_view>
#include <vector>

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

/// The start of a document, up to its white background.
std::string svg_page(double width, double height);

/// A box's background, with a title above it.
std::string svg_panel(const Box& box, std::string_view title);

/// About ten round numbers from 0 to `end`.
std::vector<double> choose_ticks(double end);

/// Labels the bottom and the top of a box's vertical axis.
std::string svg_axis_ends(const Box& box, std::string_view bottom, std::string_view top);

}  // namespace pl
