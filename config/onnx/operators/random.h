#pragma once

#include "config/onnx/operator.h"

namespace pl::onnx {

/// Whether the graph, or one within it, has an op that may draw random numbers.
bool draws_random_numbers(const GraphData& graph);

/// A Dropout in training mode, which some models keep on to vary their results.
Results drop_at_random(const Operands& in);

}  // namespace pl::onnx
