#pragma once

#include "engine/tensor.h"

namespace pl::lowering {

/// What a value's elements mean. Half precision counts as Float, and every width of integer as Integer.
enum class Element { Float, Double, Integer, Bool };

/// A tensor that a model stores.
struct Literal {
  Tensor tensor;
  Element element;
};

}  // namespace pl::lowering
