#include "engine/op.h"

#include <algorithm>

namespace pl {

Frames Clips::shortest(Index first, Frames limit) const {
  for (Index i = first; i < std::ssize(inputs); ++i) {
    if (!is_constant[i]) limit = std::min(limit, length(i));
  }
  return limit == INT64_MAX ? 1 : limit;
}

Shape Clips::frame_shape(Index input) const {
  const Shape& shape = inputs[input].shape();
  return {shape.begin() + 2, shape.end()};
}

Tensor Clips::make_output(Frames frames) const {
  return {concatenated({batch, frames}, output.shape), output.dtype};
}

}  // namespace pl
