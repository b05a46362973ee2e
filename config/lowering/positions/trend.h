#pragma once

#include "config/lowering/positions/formula.h"

namespace pl::lowering {

/// How a formula f(i, j) goes on for ever, so that a finite part of it says all that there is to know.
///
/// Along the diagonal it repeats, but for a steady rise:
///
///     f(i + period, j + period) = f(i, j) + drift x period
///
/// Away from the diagonal, once the distance d = j - i is beyond `reach`, it does the same on each side as j
/// moves and i stays. For example:
///
///     formula                       period   drift   reach   before            after
///     i                             1        1       0       slope 0           slope 0
///     |j - i|                       1        0       0       slope -1          slope 1
///     0 <= i - j < 8                1        0       8       always 0          always 0
///     floor(i / 4) == floor(j / 4)  4        0       3       always 0          always 0
///     j == 0, a global token        none: the test does not move with the diagonal
///
/// A formula in one frame number is periodic just if its drift is 0. `period` and `reach` may be larger than
/// they need be, but never too small.
struct Trend {
  /// Far out on one side, f(i, j) - drift x i - slope x d lies in `offset`, and repeats in j with `period`.
  struct Side {
    double slope = 0;
    Range offset;
    Frames period = 1;
  };

  Frames period = 1;
  double drift = 0;
  double reach = 0;
  /// For d < -reach and d > reach. Absent where the formula is not nearly linear, as a logarithm is not.
  std::array<std::optional<Side>, 2> sides;

  /// Whether the formula takes just a few values, over and over.
  bool is_bounded() const;
};

/// Nothing if the formula depends on the clip's length, or cannot be shown to repeat along the diagonal.
std::optional<Trend> trend_of(const Formula& x);

}  // namespace pl::lowering
