#pragma once

#include "config/load_options.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// Builds a `model` node whose file is ONNX, and returns its first output. If the node has no inputs, the
/// model declares them, with the rates in `bare`.
NodeId add_onnx_model(NodeRequest& request, const LoadOptions& bare);

}  // namespace pl
