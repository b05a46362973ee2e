#pragma once

#include <vector>

#include "pulse/plan/streamable.h"

namespace pl {

/// SciPy's lfilter(b, a, x). With `starts_steady`, the first frame is taken to have been there for ever.
/// Throws an Error if the filter is unstable.
OpPtr make_direct_form(std::vector<double> b, std::vector<double> a, bool starts_steady);

}  // namespace pl
