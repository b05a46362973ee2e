#pragma once

#include "api/pipeline.h"
#include "config/json/pipeline_text.h"

namespace pl {

/// A pipeline, with what is needed to train it and to write it out again.
struct Trainable {
  std::filesystem::path path;
  /// Its first output is the one that is fitted.
  Pipeline pipeline;
  /// The graph as it was read, which `trace` refers to.
  Graph graph;
  WeightTrace trace;
  /// For a bare model, a pipeline that stands for it.
  PipelineText text;
};

/// As `load_pipeline`. Weights that are given as a shape are drawn with `seed`.
Trainable load_trainable(const std::filesystem::path& path, const LoadOptions& options,
                         std::uint64_t seed = 0);

}  // namespace pl
