#pragma once

#include "ops/conv/conv.h"

namespace pl {

/// A convolution by lazy im2col: the kernel reads each tap's frames where they lie in the delay line.
std::unique_ptr<Step> make_conv_step(const ConvParams& params, const StepContext& context);

}  // namespace pl
