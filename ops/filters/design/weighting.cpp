#include "ops/filters/design/weighting.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "engine/error.h"

namespace pl {
namespace {

using std::numbers::pi;

// The poles of IEC 61672-1, in Hz. C has the outer two, each twice, and A adds the inner two.
constexpr double kLowPole = 20.598997, kInnerPoles[] = {107.65265, 737.86223}, kHighPole = 12194.217;

/// The analogue curve, before it is scaled to 0 dB at 1 kHz.
double standard_gain(char curve, double hertz) {
  double gain = 1 / ((1 + std::pow(kLowPole / hertz, 2)) * (1 + std::pow(hertz / kHighPole, 2)));
  if (curve == 'C') return gain;
  for (const double pole : kInnerPoles) gain /= std::hypot(1, pole / hertz);
  return gain;
}

/// s^2 / ((s + first) (s + second)), with its poles given in cycles a frame. It is not prewarped, so it keeps
/// the analogue filter's gain at low frequencies.
Section two_pole_highpass(double first, double second) {
  const double a = pi * first, b = pi * second;
  return from_analogue(0.25, 0, 0, 1, a * b, a + b, 1);
}

/// The bilinear transform would move the last two zeros from infinity to half the rate, which at 48 kHz costs
/// 6 dB at 16 kHz. So the poles go where sampling puts them, and the numerator is chosen for its magnitude:
/// it is exact at zero, and at two more frequencies it gives what the `earlier` sections leave to do.
Section fitted_lowpass(char curve, double rate, const std::vector<Section>& earlier) {
  const double pole = std::exp(-2 * pi * kHighPole / rate);
  const Section poles{1, 0, 0, -2 * pole, pole * pole};
  // With s = sin^2(pi f), a numerator's squared magnitude is
  //
  //     at_zero (1 - s) + at_half s - 16 b0 b2 s (1 - s)
  //
  // Less its first term and over s, that is a straight line in 1 - s.
  const double at_zero = std::pow(1 - pole, 4);
  const auto point = [&](double frequency) {
    double gain = standard_gain(curve, frequency * rate) / poles.gain_at(frequency);
    for (const Section& section : earlier) gain /= section.gain_at(frequency);
    const double s = std::pow(std::sin(pi * frequency), 2);
    return std::pair(1 - s, (gain * gain - at_zero * (1 - s)) / s);
  };
  const auto [x1, y1] = point(0.2);
  const auto [x2, y2] = point(0.38);
  const double slope = (y2 - y1) / (x2 - x1), at_half = y1 - slope * x1;
  const double outer_sum = (std::sqrt(at_zero) + std::sqrt(at_half)) / 2;
  const double b0 = (outer_sum + std::sqrt(outer_sum * outer_sum + slope / 4)) / 2;
  return {b0, std::sqrt(at_zero) - outer_sum, outer_sum - b0, poles.a1, poles.a2};
}

/// BS.1770 gives coefficients for 48 kHz only. This undoes their bilinear transform, and does it again at
/// another rate, so that the section's own frequency stays where it is.
Section from_48_khz(const Section& section, double rate) {
  const auto [tuning, damping, low, band, high] = to_analogue(section);
  const double hertz = std::atan(tuning) / pi * 48000;
  return from_analogue(hertz / rate, low, band, high, 1, damping, 1);
}

}  // namespace

std::vector<Section> weighting_sections(char curve, double rate) {
  if (rate < 8000 || rate > 1e6) {
    throw Error(fmt::format("its input's rate is {} Hz, and the weighting curves are for sound", rate),
                "'resample' it to between 8 kHz and 1 MHz");
  }
  if (curve == 'K') {
    const Section shelf{1.53512485958697, -2.69169618940638, 1.19839281085285, -1.69065929318241,
                        0.73248077421585};
    const Section highpass{1, -2, 1, -1.99004745483398, 0.99007225036621};
    return {from_48_khz(shelf, rate), from_48_khz(highpass, rate)};
  }
  std::vector<Section> sections{two_pole_highpass(kLowPole / rate, kLowPole / rate)};
  if (curve == 'A') sections.push_back(two_pole_highpass(kInnerPoles[0] / rate, kInnerPoles[1] / rate));
  sections.push_back(fitted_lowpass(curve, rate, sections));
  double gain = 1;
  for (const Section& section : sections) gain *= section.gain_at(1000 / rate);
  sections.back() = sections.back().scaled(1 / gain);
  return sections;
}

}  // namespace pl
