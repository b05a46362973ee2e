#pragma once

#include "config/lowering/loops/steps.h"
#include "config/onnx/loops/loop.h"

namespace pl::onnx {

/// The steps that a loop takes, or nothing if its condition does not follow from their number.
std::optional<Length> count_steps(const LoopNode& loop);

/// Imports the body once, for all of the steps.
Results roll(const LoopNode& loop, Steps steps);

}  // namespace pl::onnx
