#pragma once

#include "ops/filters/design/sections.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// Adds an `iir` whose `frequency`, `q` or `gain` follows live parameters. `design` has their first values.
NodeId add_live_filter(const NodeRequest& request, const IirDesign& design, bool starts_steady);

}  // namespace pl
