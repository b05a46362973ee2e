#pragma once

#include "config/lowering/positions/formula.h"

namespace pl::lowering {

/// A program whose results are the formulas. An atom that several share is computed once. `clip` is T in
/// terms of the length that the program is given.
PositionProgram compile(const Formulas& formulas, const Length& clip = Length::variable());

/// Frame numbers `first`, `first + 1` and so on.
struct Stretch {
  Frames first = 0;
  Frames count = 1;
};

/// The formulas' values as [rows, formulas, distances], where i runs through `rows` and j - i through
/// `distances`. They must not read the clip's length.
Tensor tabulate(const Formulas& formulas, Stretch rows, Stretch distances = {});

/// The same for formulas that repeat along the diagonal with `period`. Row r stands for each i that leaves
/// that remainder. They are evaluated late enough in the clip that no j is negative.
Tensor tabulate_period(const Formulas& formulas, Frames period, Stretch distances);

}  // namespace pl::lowering
