#pragma once

#include "config/load_options.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// Builds a `model` node whose file is a Neural Amp Modeler capture, out of ordinary ops. If the node has no
/// input, the model declares one, which `bare` may ask to resample.
NodeId add_nam_model(NodeRequest& request, const LoadOptions& bare);

}  // namespace pl
