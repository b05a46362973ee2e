#pragma once

#include "config/json/wiring.h"

// What a pipeline file declares before its nodes: its inputs and its live parameters.

namespace pl {

/// Reads its first value, or {"value", "min", "max", "unit"}.
GraphParameter read_parameter_declaration(const std::string& name, const Json& declaration);

/// An inner file may leave any of these open, and then takes what it is given.
struct InputDeclaration {
  std::optional<Shape> shape;
  std::vector<std::string> labels;
  std::optional<double> rate;
};

InputDeclaration read_input_declaration(const Json& declaration);

/// Connects what a node is `given` to the `inputs` that its inner file declares: by name if `by_name`, and
/// otherwise in order. The results have the inner names, and the order of channels that the file names.
std::vector<Wire> connect_inputs(const Json& inputs, const std::vector<Wire>& given, bool by_name,
                                 const NodeRequest& request);

}  // namespace pl
