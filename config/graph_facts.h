#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/op.h"
#include "engine/quantize.h"
#include "pulse/plan/fingerprint.h"

namespace pl {

/// What is known of a value's channels. `labels` and `bin_width` become those of a Port.
struct ChannelFacts {
  std::vector<std::string> labels;
  std::optional<double> bin_width;
  /// For spectra or complex numbers: the labels of the channels that they were made from.
  std::vector<std::string> rows;
};

/// What a pipeline file or a bare model says besides its graph.
struct GraphFacts {
  std::optional<Frames> pulse;
  Quantize quantize = Quantize::None;
  /// As in Plan.
  std::uint64_t identity = 0;
  std::vector<NodeFingerprint> fingerprints;
  /// By the name of the input or the output.
  std::map<std::string, ChannelFacts> inputs;
  std::map<std::string, ChannelFacts> outputs;
  /// By a node's name, its op as the file has it. In the graph a `norm`, say, is three other ops.
  std::map<std::string, std::string> written_ops;
};

}  // namespace pl
