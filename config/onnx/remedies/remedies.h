#pragma once

#include "config/onnx/remedies/obstacle.h"

namespace pl::onnx {

/// The obstacle's error, with the remedies that work on this model in place of its general advice. Each is
/// tried first, by importing the model with it, and all the trials together stay within the load's limits.
Error with_remedies(OnnxFile& file, const Obstacle& obstacle);

}  // namespace pl::onnx
