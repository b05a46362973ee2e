#pragma once

#include "ops/op_spec.h"

namespace pl {

/// Builds a `model` node whose file is a Neural Amp Modeler capture, out of ordinary ops. If the node has no
/// input, the model declares one.
NodeId add_nam_model(NodeRequest& request);

}  // namespace pl
