#pragma once

#include <cmath>

// Central moments of some frames, in a form that two sets of frames can be merged in (Chan's and Pébay's
// formulas). Sums of plain powers would not do: for a wobble of 1e-3 on gravity's 9.81, those of the fourth
// power cancel in all of float64's sixteen digits.

namespace pl {

/// Gives NumPy's std.
struct SecondMoment {
  double count;
  double mean;
  /// The sum of the squares of the distances from the mean.
  double m2;

  static SecondMoment of(double x) { return {1, x, 0}; }

  static SecondMoment merged(const SecondMoment& a, const SecondMoment& b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const double count = a.count + b.count, gap = b.mean - a.mean, shift = gap * (b.count / count);
    return {count, a.mean + shift, a.m2 + b.m2 + gap * shift * a.count};
  }

  double result() const { return std::sqrt(m2 / count); }
};

/// Gives SciPy's kurtosis: 0 for Gaussian noise, and NaN if all the frames are equal.
struct FourthMoment {
  double count;
  double mean;
  double m2;
  double m3;
  double m4;

  static FourthMoment of(double x) { return {1, x, 0, 0, 0}; }

  static FourthMoment merged(const FourthMoment& a, const FourthMoment& b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const double count = a.count + b.count, step = (b.mean - a.mean) / count;
    const FourthMoment x = a.about(-step * b.count), y = b.about(step * a.count);
    return {count, a.mean + step * b.count, x.m2 + y.m2, x.m3 + y.m3, x.m4 + y.m4};
  }

  double result() const { return count * (m4 / m2) / m2 - 3; }

 private:
  /// The same sums, taken from a point that lies `d` below the mean.
  FourthMoment about(double d) const {
    const double added = count * d * d;
    return {count, mean, m2 + added, m3 + d * (3 * m2 + added), m4 + d * (4 * m3 + d * (6 * m2 + added))};
  }
};

}  // namespace pl
