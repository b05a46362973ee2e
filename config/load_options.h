#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/op.h"

namespace pl {

/// What a caller may settle about a pipeline, beyond what its file says.
struct LoadOptions {
  /// Overrides the file's pulse.
  std::optional<Frames> pulse;
  /// The outputs to keep, in this order; "" is the first. None means all.
  std::vector<std::string> outputs;
  /// Rates for inputs whose file states none, by name; "" stands for all that are not named.
  std::map<std::string, double> rates;
  /// For a bare `.onnx`: the attributes of `model` with these names.
  std::optional<Index> axis;
  std::optional<Frames> window;
  std::optional<Frames> hop;
};

}  // namespace pl
