#include "ops/filters/design/sections.h"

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

/// Butterworth's poles lie on a circle, and Chebyshev's on an ellipse with these semi-axes.
std::vector<Factor> poles_on_ellipse(Index order, double width, double height) {
  std::vector<Factor> factors;
  for (Index m = 1 - order % 2; m < order; m += 2) {
    const double angle = pi * static_cast<double>(m) / static_cast<double>(2 * order);
    factors.push_back({.pole = {-width * std::cos(angle), height * std::sin(angle)}, .is_real = m == 0});
  }
  return factors;
}

double prewarp(double frequency) { return std::tan(pi * frequency); }
Complex bilinear(const Root& s) { return s ? (1. + *s) / (1. - *s) : -1.; }

/// The roots in the z plane that one of the prototype becomes: one for each edge, the higher first.
std::vector<Complex> transformed(Root root, const Band& band) {
  const double low = prewarp(band.low), high = prewarp(band.high);
  if (band.type == Band::Type::Highpass || band.type == Band::Type::Bandstop) root = root ? 1. / *root : 0.;
  if (!band.has_two_edges()) return {bilinear(root ? Root(*root * low) : root)};
  if (!root) return {bilinear(root), bilinear(0.)};
  const Complex middle = *root * (high - low) / 2.;
  Complex spread = std::sqrt(middle * middle - low * high);
  if (std::abs(middle + spread) < std::abs(middle - spread)) spread = -spread;
  return {bilinear(middle + spread), bilinear(middle - spread)};
}

/// A frequency at which the filter has the gain that its prototype has at zero.
double passband_frequency(const Band& band) {
  if (band.type == Band::Type::Bandpass)
    return std::atan(std::sqrt(prewarp(band.low) * prewarp(band.high))) / pi;
  return band.type == Band::Type::Highpass ? 0.5 : 0;
}

Section scaled(Section section, double gain) {
  for (double* b : {&section.b0, &section.b1, &section.b2}) *b *= gain;
  return section;
}

/// Each section has unit gain in the passband, so no value inside the cascade is far from the signal's.
std::vector<Section> digitise(const std::vector<Factor>& prototype, const Band& band, double gain = 1) {
  const Complex z = std::polar(1., 2 * pi * passband_frequency(band));
  std::vector<Section> sections;
  const auto add = [&](Complex zero1, Complex zero2, Complex pole1, Complex pole2) {
    const Section monic{1, -(zero1 + zero2).real(), (zero1 * zero2).real(), -(pole1 + pole2).real(),
                        (pole1 * pole2).real()};
    sections.push_back(scaled(monic, std::abs((z - pole1) * (z - pole2) / ((z - zero1) * (z - zero2)))));
  };
  for (const Factor& factor : prototype) {
    std::vector<Complex> zeros = transformed(factor.zero, band), poles = transformed(factor.pole, band);
    if (factor.is_real) {
      // A first-order section has its second pole and zero at the origin.
      zeros.resize(2);
      poles.resize(2);
      add(zeros[0], zeros[1], poles[0], poles[1]);
      continue;
    }
    for (std::size_t i = 0; i < poles.size(); ++i)
      add(zeros[i], std::conj(zeros[i]), poles[i], std::conj(poles[i]));
  }
  sections.front() = scaled(sections.front(), gain);
  return sections;
}

double ripple_factor(double decibels) { return std::sqrt(std::pow(10, decibels / 10) - 1); }

/// The digital form of (n0 + n1 s + n2 s^2) / (d0 + d1 s + d2 s^2), where s = i at `frequency`.
Section from_analogue(double frequency, double n0, double n1, double n2, double d0, double d1, double d2) {
  const double k = prewarp(frequency), kk = k * k;
  return Section::of(n0 * kk + n1 * k + n2, 2 * (n0 * kk - n2), n0 * kk - n1 * k + n2, d0 * kk + d1 * k + d2,
                     2 * (d0 * kk - d2), d0 * kk - d1 * k + d2);
}

}  // namespace

std::vector<Section> butterworth(const Band& band, Index order) {
  return digitise(poles_on_ellipse(order, 1, 1), band);
}

std::vector<Section> chebyshev1(const Band& band, Index order, double ripple) {
  const double mu = std::asinh(1 / ripple_factor(ripple)) / static_cast<double>(order);
  // An even order begins in a trough of the ripple.
  return digitise(poles_on_ellipse(order, std::sinh(mu), std::cosh(mu)), band,
                  order % 2 == 0 ? std::pow(10, -ripple / 20) : 1);
}

std::vector<Section> chebyshev2(const Band& band, Index order, double attenuation) {
  const double mu = std::asinh(ripple_factor(attenuation)) / static_cast<double>(order);
  std::vector<Factor> factors = poles_on_ellipse(order, std::sinh(mu), std::cosh(mu));
  for (Factor& factor : factors) {
    if (!factor.is_real) factor.zero = 1. / Complex(0, factor.pole.imag() / std::cosh(mu));
    factor.pole = 1. / factor.pole;
  }
  return digitise(factors, band);
}

Section notch(double frequency, double q) {
  const double width = prewarp(frequency / q);
  const double turn = -2 * std::cos(2 * pi * frequency);
  return Section::of(1, turn, 1, 1 + width, turn, 1 - width);
}

Section peaking(double frequency, double q, double gain) {
  const double a = std::pow(10, gain / 40);
  return from_analogue(frequency, 1, a / q, 1, 1, 1 / (a * q), 1);
}

Section low_shelf(double frequency, double q, double gain) {
  const double a = std::pow(10, gain / 40), damping = std::sqrt(a) / q;
  return scaled(from_analogue(frequency, a, damping, 1, 1, damping, a), a);
}

Section high_shelf(double frequency, double q, double gain) {
  const double a = std::pow(10, gain / 40), damping = std::sqrt(a) / q;
  return scaled(from_analogue(frequency, 1, damping, a, a, damping, 1), a);
}

}  // namespace pl
