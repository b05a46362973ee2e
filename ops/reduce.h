#pragma once

#include "pulse/streamable.h"

namespace pl {

enum class Reduction { Sum, Mean, Max, Min, Product, Last };

/// Where a reduction starts, and how it takes in one more number. A mean is divided at the end.
double neutral_of(Reduction reduction) noexcept;
double combine(Reduction reduction, double so_far, double x) noexcept;

/// Reduces the frame's axes [first, end), leaving each with size 1.
OpPtr make_reduce(Reduction reduction, Index first, Index end);

}  // namespace pl
