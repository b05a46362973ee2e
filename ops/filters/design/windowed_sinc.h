#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/shape.h"
#include "ops/filters/design/band.h"

namespace pl {

/// A window's weight at a position from 0 to 1.
using WindowFunction = double (*)(double position);

std::vector<std::string> window_names();
WindowFunction window_named(std::string_view name);

/// A linear-phase FIR with unit gain in the middle of its first passband, as SciPy's firwin.
std::vector<double> windowed_sinc(const Band& band, Index size, WindowFunction window);

/// A low-pass response in continuous time, by Kaiser's formulas.
class KaiserSinc {
 public:
  /// The edges are in cycles a frame. Ripple in both bands is about `attenuation` dB down.
  KaiserSinc(double pass_edge, double stop_edge, double attenuation);

  /// The response is zero this many frames from its centre, and beyond.
  double reach() const { return reach_; }
  double operator()(double offset) const;

 private:
  double cutoff_;
  double reach_;
  double beta_;
  double peak_;
};

}  // namespace pl
