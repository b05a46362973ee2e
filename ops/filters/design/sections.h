#pragma once

#include <vector>

#include "engine/shape.h"
#include "ops/filters/design/band.h"

// IIR designs, as cascades of second-order sections. Frequencies are in cycles a frame, and gains in dB.

namespace pl {

/// (b0 + b1 / z + b2 / z^2) / (1 + a1 / z + a2 / z^2)
struct Section {
  double b0, b1, b2, a1, a2;

  /// From a row of SciPy's `sos`, whose a0 need not be 1.
  static Section of(double b0, double b1, double b2, double a0, double a1, double a2) {
    return {b0 / a0, b1 / a0, b2 / a0, a1 / a0, a2 / a0};
  }
};

/// As SciPy's butter, cheby1 and cheby2: a band with two edges has twice the order.
std::vector<Section> butterworth(const Band& band, Index order);
std::vector<Section> chebyshev1(const Band& band, Index order, double ripple);
std::vector<Section> chebyshev2(const Band& band, Index order, double attenuation);

/// As SciPy's iirnotch.
Section notch(double frequency, double q);

/// As in Bristow-Johnson's Audio EQ Cookbook.
Section peaking(double frequency, double q, double gain);
Section low_shelf(double frequency, double q, double gain);
Section high_shelf(double frequency, double q, double gain);

}  // namespace pl
