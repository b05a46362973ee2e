#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

struct PoolParams {
  enum class Kind { Max, Average } kind = Kind::Max;
  /// Time, then each axis of the frames but the last.
  std::vector<Window> axes;
  /// Whether a last, partial window counts.
  bool ceil_mode = false;
  /// Whether an average divides by the padding under its window too.
  bool count_padding = false;
};

/// A pool over frames [space..., channels].
OpPtr make_pool(PoolParams params);

}  // namespace pl
