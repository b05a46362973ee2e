#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/shape.h"
#include "ops/filters/design/band.h"

// IIR designs, as cascades of second-order sections. Frequencies are in cycles a frame, and gains in dB. No
// design allocates, since a live filter runs its own while it streams.

namespace pl {

/// (b0 + b1 / z + b2 / z^2) / (1 + a1 / z + a2 / z^2)
struct Section {
  double b0, b1, b2, a1, a2;

  /// From a row of SciPy's `sos`, whose a0 need not be 1.
  static Section of(double b0, double b1, double b2, double a0, double a1, double a2) {
    return {b0 / a0, b1 / a0, b2 / a0, a1 / a0, a2 / a0};
  }

  Section scaled(double gain) const { return {b0 * gain, b1 * gain, b2 * gain, a1, a2}; }
  /// The magnitude of its response.
  double gain_at(double frequency) const;
};

struct IirDesign {
  enum class Family {
    // As SciPy's butter, cheby1 and cheby2: a band with two edges has twice the order.
    Butterworth,
    Chebyshev1,
    Chebyshev2,
    /// A Butterworth filter of half the order, twice.
    LinkwitzRiley,
    /// As SciPy's iirnotch.
    Notch,
    // As in Bristow-Johnson's Audio EQ Cookbook: one section around `band.low`.
    Peaking,
    LowShelf,
    HighShelf,
    Allpass,
    /// Its low-pass, high-pass, band-pass of unit peak, or notch, by `band.type`.
    Resonant,
  };
  static constexpr Index kHighestOrder = 32;
  using Room = std::array<Section, kHighestOrder>;

  Family family;
  FilterBand band;
  Index order = 2;
  /// The passband's ripple, or the stopband's attenuation, of a Chebyshev filter.
  double ripple = 0;
  double q = 0;
  double gain = 0;

  /// The sections, at the start of `room`. Their count depends only on the family, the type and the order.
  std::span<const Section> sections(Room& room) const noexcept;
  std::vector<Section> sections() const;
};

/// The bilinear transform of (n0 + n1 s + n2 s^2) / (d0 + d1 s + d2 s^2), where s = i at `frequency`.
Section from_analogue(double frequency, double n0, double n1, double n2, double d0, double d1, double d2);

/// (low + band s + high s^2) / (1 + damping s + s^2), where s = (z - 1) / (z + 1) / tuning.
struct AnalogueSection {
  double tuning, damping, low, band, high;
};

/// Undoes the bilinear transform, with s = i at the section's own frequency.
AnalogueSection to_analogue(const Section& section) noexcept;

}  // namespace pl
