#pragma once

#include "ops/kernels/functions.h"

// The derivatives of the elementwise functions. Where one is infinite or undefined, as for the square root of
// a silence, it is taken as zero.

namespace pl {

/// Whether the slope is worked out from the function's result, and not from its argument.
bool has_slope_in_result(const Unary& function) noexcept;

/// The derivative, given the function's result or its argument, whichever that is.
double slope_of(const Unary& function, double at) noexcept;

/// The derivative with respect to x (side 0) or y (side 1).
double slope_of(Binary function, int side, double x, double y) noexcept;

}  // namespace pl
