#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

/// The product of two signals' frames, [batch, rows, depth] and [batch, depth, columns].
OpPtr make_matmul();

}  // namespace pl
