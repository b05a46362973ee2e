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
/// For spectra, as SciPy's get_window.
std::vector<double> periodic_window(WindowFunction window, Index size);

/// A linear-phase FIR with unit gain in the middle of its first passband, as SciPy's firwin.
std::vector<double> windowed_sinc(const FilterBand& band, Index size, WindowFunction window);

/// A Hilbert transformer of an odd size, under a Kaiser window. Its gain is within 2e-4 of 1 from 3 / size
/// cycles a frame up to as far below 0.5.
std::vector<double> hilbert_taps(Index size);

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
