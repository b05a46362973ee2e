#pragma once

#include "ops/conv/conv.h"

namespace pl {

/// For a conv that nothing has been fused into. A call's inputs are the signal, the weights and the bias.
Backward make_conv_backward(const ConvParams& params, const BackwardContext& context);

}  // namespace pl
