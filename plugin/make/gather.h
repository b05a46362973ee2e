#pragma once

#include "plugin/bundle.h"

namespace pl::plugin {

struct Gathered {
  /// With its pipeline, options, limits and files.
  Bundle bundle;
  /// The outputs that are sound, and were not chosen.
  std::vector<std::string> unplayed;
};

/// Reads a pipeline and all that it names. Unless `options` choose the outputs, the first that is sound is
/// played. Throws an Error if the pipeline does not take and give sound.
Gathered gather_pipeline(const std::filesystem::path& path, const LoadOptions& options,
                         const std::vector<std::string>& limits);

}  // namespace pl::plugin
