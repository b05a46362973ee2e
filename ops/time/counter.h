#pragma once

#include "pulse/plan/streamable.h"
#include "pulse/time/ratio.h"

namespace pl {

/// Each frame is its own number, as a float64. There are `ratio` of them for each frame of the input, whose
/// values are not read, and `length` in all.
OpPtr make_counter(Ratio ratio, Length length);

}  // namespace pl
