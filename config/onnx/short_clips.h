#pragma once

// Numbers that a model works out from the clip's length, and that are different for a short clip.
//
// A Length gives the answer that holds for a long clip, so min(T, 100) is 100. As a size or an index that is
// all that a stream can use, since it cannot wait to see whether the clip ends early. But as a number it
// would be wrong: sum(x) / min(T, 100) has to divide by 40 for a clip of 40 frames.
//
// So such a value carries `for_any_clip`, which is the same arithmetic done at the flush, on the frames that
// were counted. That takes its place where it meets the signal. A result at the flush is then right for every
// clip, and x / min(T, 100) is refused, like anything else that needs the end of the clip at every frame.

#include "config/onnx/operator.h"

namespace pl::onnx {

/// Puts each operand's `for_any_clip` in its place, if the node combines it with the signal.
void use_any_clip_values(Operands& in);

/// The `for_any_clip` of the node that has just been imported as `result`, or null if it needs none.
std::shared_ptr<const Value> import_for_any_clip(const Operands& in, const Value& result);

}  // namespace pl::onnx
