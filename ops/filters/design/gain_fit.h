#pragma once

#include <span>

#include "engine/shape.h"

namespace pl {

/// Adjusts the first `early` taps of `causal`, so that it has the gain of `wanted`, whose first `early` taps
/// come before time zero. The gain is matched up to 91% of `edge`, in cycles a frame, and the phase up to
/// 40%.
void fit_gain(std::span<const double> wanted, Index early, double edge, std::span<double> causal);

}  // namespace pl
