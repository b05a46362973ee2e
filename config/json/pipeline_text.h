#pragma once

#include <filesystem>

#include "config/load_options.h"
#include "engine/weight_trace.h"

// Writing pipeline files.

namespace pl {

/// A pipeline file in memory.
struct PipelineText {
  /// What its paths are relative to.
  std::filesystem::path folder;
  std::string text;
  /// The arrays that it may name, as LoadOptions::tensors.
  std::map<std::string, Tensor> arrays;
};

/// A pipeline that does what a bare model does. `graph` is the model, as read with `options`.
PipelineText describe_bare_model(const std::filesystem::path& path, const LoadOptions& options,
                                 const Graph& graph);

/// The pipeline with the `trained` tensors, by their keys, as arrays in place of its own. Those that it gave
/// as a shape become arrays too. `graph` and `trace` are what reading it gave.
PipelineText with_weights(PipelineText pipeline, const Graph& graph, const WeightTrace& trace,
                          const std::map<std::string, Tensor>& trained);

/// What to write to a pipeline's file, and to the one that holds its arrays.
struct PipelineFiles {
  std::string pipeline;
  std::string weights;
};

/// The latter, for a pipeline at `path`.
std::filesystem::path weights_path_for(const std::filesystem::path& path);

/// For a pipeline at `path`. It refers to its other files where they are, unless they are `moved` to
/// another path.
PipelineFiles format_pipeline(const PipelineText& pipeline, const std::filesystem::path& path,
                              const std::map<std::filesystem::path, std::filesystem::path>& moved = {});

}  // namespace pl
