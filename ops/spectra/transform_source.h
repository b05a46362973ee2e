#pragma once

#include "ops/spec/op_spec.h"

// A spectrum does not say which frequencies its bins are, but the transform that made it does.

namespace pl {

/// Bin k is at k x rate / size Hz.
struct TransformSource {
  Index size;
  double rate;
};

/// For a node whose input is real spectra, [..., bins]. It reads the attribute below.
TransformSource find_transform(const NodeRequest& request);
Attribute spectrum_rate_attribute();

}  // namespace pl
