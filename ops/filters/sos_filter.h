#pragma once

#include <vector>

#include "ops/filters/design/sections.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// Runs each element of a frame through fixed sections, as SciPy's sosfilt. If it `starts_steady`, the first
/// frame is taken to have been there for ever.
OpPtr make_sos_filter(std::vector<Section> sections, bool starts_steady = false);

}  // namespace pl
