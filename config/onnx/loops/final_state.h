#pragma once

#include "config/lowering/loops/steps.h"
#include "config/onnx/loops/loop.h"

namespace pl::onnx {

/// What a state is after a loop: `each` in the last step, or `initial` if there was none. A loop of T - 1
/// steps has none for a clip of one frame, and a stream learns that only at the flush.
Value final_state(Steps& steps, const Value& initial, const Value& each);

/// What a counter is after a loop, each of whose steps adds `increment` to it.
Value final_count(Steps& steps, const Value& initial, double increment);

}  // namespace pl::onnx
