#pragma once

#include "engine/op.h"

namespace pl {

/// Each element's greatest value over the last `size` frames.
OpPtr make_moving_max(Frames size);

}  // namespace pl
