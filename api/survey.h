#pragma once

#include "api/pipeline.h"
#include "ops/attention/attention.h"

namespace pl {

/// What an `attention` node sees and holds.
struct AttentionSurvey {
  Index heads = 1;
  Index key_heads = 1;
  Band band;
  /// The node whose delay line is its cache, as a position in `Survey::nodes`.
  Index cache = 0;

  /// The most frames that a query waits for.
  Frames lookahead() const { return band.chunk - 1 + band.after; }
};

/// One input or op of the graph as written.
struct NodeSurvey {
  std::string name;
  /// "input" for an input.
  std::string op;
  /// Positions in `Survey::nodes`. Constants are left out.
  std::vector<Index> inputs;
  Shape shape;
  /// As in Port.
  Ratio ratio;
  std::optional<double> rate;
  std::optional<Frames> lookahead;
  /// What each stream holds for this node. A node that was fused into a later one holds nothing.
  Index stream_bytes = 0;
  double macs_per_frame = 0;
  /// If this is the last of the ops that make up a node of a pipeline file, that node's op.
  std::string written_op;
  std::optional<AttentionSurvey> attention;
};

/// What can be said of a pipeline, whether or not it can stream.
struct Survey {
  /// As many nodes as could be read.
  std::vector<NodeSurvey> nodes;
  /// Each output's name and its position in `nodes`.
  std::vector<std::pair<std::string, Index>> outputs;
  /// Null if there is an obstacle.
  std::shared_ptr<const Plan> plan;
  /// The error that `load_pipeline` would throw, or empty.
  std::string obstacle;
};

Survey survey_pipeline(const std::filesystem::path& path, const LoadOptions& options = {});
Survey survey_pipeline(const Pipeline& pipeline);

}  // namespace pl
