#pragma once

#include "config/onnx/operators/interpolation.h"
#include "pulse/time/ratio.h"

namespace pl::onnx {

/// The simple ratio that a float32 scale stands for. Throws if there is none.
Ratio ratio_of(double scale);

/// Resizes the axis that holds time, as a stream.
Value resize_time(const Value& value, ResizedAxis resize, const Interpolation& interpolation);

}  // namespace pl::onnx
