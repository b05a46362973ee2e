#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

/// Passes on the first `most_frames` frames of its input. The next is a fault of the stream.
OpPtr make_bound(Frames most_frames);

}  // namespace pl
