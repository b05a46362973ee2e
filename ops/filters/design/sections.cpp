#include "ops/filters/design/sections.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <optional>

namespace pl {
namespace {

using std::numbers::pi;
using Complex = std::complex<double>;
/// A pole or a zero in the s plane; absent for one at infinity.
using Root = std::optional<Complex>;

/// A pole of an analogue low-pass filter whose edge is 1 rad/s, and the zero that goes with it. Unless the
/// pole is real, they stand for their conjugates too.
struct Factor {
  Complex pole;
  Root zero;
  bool is_real = false;
};

double ripple_factor(double decibels) { return std::sqrt(std::pow(10, decibels / 10) - 1); }

/// Butterworth's poles lie on a circle, and Chebyshev's on an ellipse. `m` runs from 1 - order % 2 up to the
/// order in twos.
Factor prototype_factor(const IirDesign& design, Index m) {
  const auto order = static_cast<double>(design.order);
  const double angle = pi * static_cast<double>(m) / (2 * order);
  Factor factor{.pole = {-std::cos(angle), std::sin(angle)}, .is_real = m == 0};
  if (design.family == IirDesign::Family::Butterworth) return factor;
  const bool is_inverse = design.family == IirDesign::Family::Chebyshev2;
  const double epsilon = ripple_factor(design.ripple);
  const double mu = std::asinh(is_inverse ? epsilon : 1 / epsilon) / order;
  factor.pole = {factor.pole.real() * std::sinh(mu), factor.pole.imag() * std::cosh(mu)};
  if (!is_inverse) return factor;
  if (!factor.is_real) factor.zero = 1. / Complex(0, std::sin(angle));
  factor.pole = 1. / factor.pole;
  return factor;
}

double prewarp(double frequency) { return std::tan(pi * frequency); }
Complex bilinear(const Root& s) { return s ? (1. + *s) / (1. - *s) : -1.; }

/// The roots in the z plane that one of the prototype becomes: one for each edge, the higher first. With one
/// edge, the second is at the origin, as it is in a first-order section.
std::array<Complex, 2> transformed(Root root, const FilterBand& band) {
  const double low = prewarp(band.low), high = prewarp(band.high);
  if (band.type == FilterBand::Type::Highpass || band.type == FilterBand::Type::Bandstop)
    root = root ? 1. / *root : 0.;
  if (!band.has_two_edges()) return {bilinear(root ? Root(*root * low) : root)};
  if (!root) return {bilinear(root), bilinear(0.)};
  const Complex middle = *root * (high - low) / 2.;
  Complex spread = std::sqrt(middle * middle - low * high);
  if (std::abs(middle + spread) < std::abs(middle - spread)) spread = -spread;
  return {bilinear(middle + spread), bilinear(middle - spread)};
}

/// A frequency at which the filter has the gain that its prototype has at zero.
double passband_frequency(const FilterBand& band) {
  if (band.type == FilterBand::Type::Bandpass)
    return std::atan(std::sqrt(prewarp(band.low) * prewarp(band.high))) / pi;
  return band.type == FilterBand::Type::Highpass ? 0.5 : 0;
}

/// Each section has unit gain in the passband, so no value inside the cascade is far from the signal's.
std::span<Section> digitise(const IirDesign& design, IirDesign::Room& room) {
  const FilterBand& band = design.band;
  const Complex z = std::polar(1., 2 * pi * passband_frequency(band));
  std::size_t count = 0;
  const auto add = [&](Complex zero1, Complex zero2, Complex pole1, Complex pole2) {
    const Section monic{1, -(zero1 + zero2).real(), (zero1 * zero2).real(), -(pole1 + pole2).real(),
                        (pole1 * pole2).real()};
    room[count++] = monic.scaled(std::abs((z - pole1) * (z - pole2) / ((z - zero1) * (z - zero2))));
  };
  for (Index m = 1 - design.order % 2; m < design.order; m += 2) {
    const Factor factor = prototype_factor(design, m);
    const auto zeros = transformed(factor.zero, band), poles = transformed(factor.pole, band);
    if (factor.is_real) {
      add(zeros[0], zeros[1], poles[0], poles[1]);
      continue;
    }
    for (int i = 0; i < (band.has_two_edges() ? 2 : 1); ++i)
      add(zeros[i], std::conj(zeros[i]), poles[i], std::conj(poles[i]));
  }
  // An even order begins in a trough of the ripple.
  if (design.family == IirDesign::Family::Chebyshev1 && design.order % 2 == 0)
    room.front() = room.front().scaled(std::pow(10, -design.ripple / 20));
  return {room.data(), count};
}

Section resonant(FilterBand::Type type, double frequency, double q) {
  using enum FilterBand::Type;
  return from_analogue(frequency, type == Lowpass || type == Bandstop ? 1 : 0, type == Bandpass ? 1 / q : 0,
                       type == Highpass || type == Bandstop ? 1 : 0, 1, 1 / q, 1);
}

Section single_section(const IirDesign& design) {
  using enum IirDesign::Family;
  const double frequency = design.band.low, q = design.q;
  const double a = std::pow(10, design.gain / 40), damping = std::sqrt(a) / q;
  switch (design.family) {
    case Notch: {
      const double width = prewarp(frequency / q), turn = -2 * std::cos(2 * pi * frequency);
      return Section::of(1, turn, 1, 1 + width, turn, 1 - width);
    }
    case Peaking: return from_analogue(frequency, 1, a / q, 1, 1, 1 / (a * q), 1);
    case LowShelf: return from_analogue(frequency, a, damping, 1, 1, damping, a).scaled(a);
    case HighShelf: return from_analogue(frequency, 1, damping, a, a, damping, 1).scaled(a);
    case Allpass: {
      if (design.order == 2) return from_analogue(frequency, 1, -1 / q, 1, 1, 1 / q, 1);
      const double k = prewarp(frequency);
      return Section::of(k - 1, k + 1, 0, k + 1, k - 1, 0);
    }
    default: return resonant(design.band.type, frequency, q);
  }
}

}  // namespace

double Section::gain_at(double frequency) const {
  const Complex z = std::polar(1., 2 * pi * frequency);
  return std::abs(((b0 * z + b1) * z + b2) / ((z + a1) * z + a2));
}

std::span<const Section> IirDesign::sections(Room& room) const noexcept {
  if (family < Family::LinkwitzRiley) return digitise(*this, room);
  if (family == Family::LinkwitzRiley) {
    const std::span<Section> half = digitise({Family::Butterworth, band, order / 2}, room);
    std::copy(half.begin(), half.end(), room.begin() + std::ssize(half));
    return {room.data(), 2 * half.size()};
  }
  room.front() = single_section(*this);
  return {room.data(), 1};
}

std::vector<Section> IirDesign::sections() const {
  Room room;
  const std::span<const Section> used = sections(room);
  return {used.begin(), used.end()};
}

Section from_analogue(double frequency, double n0, double n1, double n2, double d0, double d1, double d2) {
  const double k = prewarp(frequency), kk = k * k;
  return Section::of(n0 * kk + n1 * k + n2, 2 * (n0 * kk - n2), n0 * kk - n1 * k + n2, d0 * kk + d1 * k + d2,
                     2 * (d0 * kk - d2), d0 * kk - d1 * k + d2);
}

AnalogueSection to_analogue(const Section& section) noexcept {
  const auto [b0, b1, b2, a1, a2] = section;
  const double at_zero = 1 + a1 + a2, at_half = 1 - a1 + a2;
  const double middle = std::sqrt(at_zero * at_half) / 2;
  return {std::sqrt(at_zero / at_half), (1 - a2) / middle, (b0 + b1 + b2) / at_zero, (b0 - b2) / middle,
          (b0 - b1 + b2) / at_half};
}

}  // namespace pl
