#pragma once

#include "config/lowering/loops/steps.h"
#include "config/onnx/importer.h"

namespace pl::onnx {

/// The NodeHook for a body that is imported once for all of its steps. A node that picks from the clip or the
/// window by the step's number, such as `x[:, t - 1]`, gets the frames that all the steps would pick. Any
/// other node is imported as usual, on one step's values.
Results import_in_step(Steps& steps, Operands& in, const NodeImport& import);

/// Gives stand-ins to the shapes that depend on the clip's length, where the node computes with them.
void stand_in_for_lengths(StepValues& values, Operands& in);

}  // namespace pl::onnx
