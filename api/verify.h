#pragma once

#include "api/pipeline.h"

namespace pl {

/// How far one streamed value is from its whole-clip result.
struct Comparison {
  std::string name;
  /// Empty for an output.
  std::string op;
  Frames streamed_frames = 0;
  Frames whole_frames = 0;
  /// The largest difference, as a fraction of the whole-clip result's peak.
  double distance = 0;
  /// The first frame that is further off than the tolerance.
  std::optional<Frames> first_wrong_frame;
  /// The distance is over the tolerance, but no more than the graph's own rounding makes of so quiet a
  /// result.
  bool is_rounding = false;

  bool agrees() const { return streamed_frames == whole_frames && (!first_wrong_frame || is_rounding); }
};

struct Verification {
  double tolerance = 0;
  std::vector<Comparison> outputs;
  /// In graph order: each node whose value the plan computes. The others were fused into one of these.
  std::vector<Comparison> nodes;

  /// Quantising makes a result differ from the whole clip's by more than any tolerance could tell from a
  /// fault. If so, all of the above is for the pipeline without it, and these are the outputs of the real
  /// one.
  std::vector<Comparison> quantised_outputs;

  /// The outputs decide: on the way to a good one, a logarithm may magnify rounding near zero.
  bool passed() const;
  /// Null if every node agrees.
  const Comparison* first_wrong_node() const;
};

/// Streams `inputs`, each [time, frame...], and compares with the whole-clip result of the graph as written.
Verification verify_pipeline(const Pipeline& pipeline, std::span<const Tensor> inputs);

/// Seeded noise for each input, long enough for every output to get well past its start.
std::vector<Tensor> make_test_signals(const Pipeline& pipeline);

}  // namespace pl
