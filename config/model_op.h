#pragma once

#include <filesystem>

#include "config/files.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// The `model` op: an `.onnx` or `.nam` file as nodes of a pipeline.
OpSpec model_op();

/// Whether the path's ending is a model's.
bool is_model_file(const std::filesystem::path& path);
bool is_nam_file(const std::filesystem::path& path);

/// Builds a model by itself, with inputs of its own. Returns its identity, as in Plan.
std::uint64_t read_bare_model(const std::filesystem::path& path, const LoadOptions& options, Files& files,
                              Graph& graph, WeightTrace* trace);

}  // namespace pl
