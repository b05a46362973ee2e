#pragma once

#include "engine/shape.h"

namespace pl {

/// How one axis is padded, as a user or a model file states it.
struct Padding {
  enum class Mode { Explicit, Causal, SameUpper, SameLower };
  Mode mode = Mode::Explicit;
  Index before = 0;
  Index after = 0;
};

}  // namespace pl
