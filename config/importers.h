#pragma once

// The kinds of file that a load can import. A build may leave out ONNX and the audio codecs. Only
// importers.cpp knows if it has, and stands in for them with an Error that names the option.

#include <filesystem>
#include <string_view>
#include <vector>

#include "config/load_options.h"
#include "ops/spec/op_spec.h"

namespace pl {

struct ModelImporter {
  std::string_view extension;
  /// As in "an ONNX model".
  std::string_view kind;
  /// The attributes of `model` that mean nothing for this kind.
  std::vector<std::string_view> unused_attributes;
  /// Builds a `model` node. A request without inputs is for a bare model, which declares them with the rates
  /// in `bare`. Throws an Error if this build was made without the importer.
  NodeId (*add)(NodeRequest& request, const LoadOptions& bare);
};

/// The importer for a path's extension, in either case, or null.
const ModelImporter* find_model_importer(const std::filesystem::path& path);

}  // namespace pl
