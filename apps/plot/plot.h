#pragma once

#include "apps/plot/lane.h"

namespace pl {

enum class TimeUnit { Second, InputFrame };

struct PlotRow {
  std::string title;
  /// Zero for a result that comes once, which is drawn across the whole axis.
  double frames_per_unit = 1;
  std::unique_ptr<PlotLane> lane;
};

/// An SVG document with the rows one above another, on one time axis.
std::string draw_plot(const std::vector<PlotRow>& rows, TimeUnit unit);

}  // namespace pl
