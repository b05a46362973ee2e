#pragma once

#include "config/lowering/positions/formula.h"

// What formulas in one frame number do along a whole clip. Most are irregular near its start, repeat through
// its middle, and notice its length only near its end. `Course` describes the first two, and `Interior` the
// last.

namespace pl::lowering {

/// From frame `start` on, the formulas repeat but for a steady rise, which is the same for all:
///
///     f(i + period) = f(i) + drift x period
///
/// So their first `start + period` values stand for all the others.
///
///     formula                       start   period   drift
///     16 i + 3                      0       1        16
///     i mod 3 == 0                  0       3        0
///     max(floor(i / 4) - 1, 0)      5       4        1/4
///     sin(i)                        none
///
/// `start` and `period` may be larger than they need be, but never too small.
struct Course {
  Frames start = 0;
  Frames period = 1;
  double drift = 0;

  Frames frames() const { return start + period; }
};

/// Nothing if a formula reads the clip's length or cannot be shown to repeat, or if two drift apart.
std::optional<Course> course_of(const Formulas& formulas);

/// Formulas that read the clip's length only to find its end, as they are before the end comes near.
///
/// The mask i < T - 3 is 1 there, and the index min(i + 1, T - 1) is i + 1. Once T frames of the clip have
/// come, such a formula is settled for the first T - 3 or T - 1 values of i, however the clip goes on. The
/// others must wait for more of the clip, or for its end.
struct Interior {
  /// They do not read the length.
  Formulas formulas;
  /// With T frames of the clip, the formulas are settled for as many frames as T - `wait` of them amount to.
  Frames wait = 0;
  /// Their end looks the same again when the clip is this much longer.
  Frames period = 1;
};

/// The formulas have `count` frames. Nothing if the length matters far from the end, as in i < T / 2.
std::optional<Interior> interior_of(const Formulas& formulas, const Length& count);

}  // namespace pl::lowering
