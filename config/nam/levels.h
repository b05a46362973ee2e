#pragma once

#include "config/json/json_values.h"
#include "ops/spec/op_spec.h"

// A capture's metadata tells how loud it is, and which voltages its full scale stood for. Players turn those
// into a gain before the model and one after it.

namespace pl::nam {

/// In dB.
struct Gains {
  double input = 0;
  double output = 0;
};

/// What the node's `input_level`, and its `loudness` or `output_level`, ask for.
Gains read_gains(const Json& model, const NodeRequest& request);

NodeId amplify(const NodeRequest& request, NodeId signal, double decibels);

}  // namespace pl::nam
