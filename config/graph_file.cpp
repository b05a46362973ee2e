#include "config/graph_file.h"

#include "config/file_contents.h"
#include "config/json/pipeline_file.h"

namespace pl {

Frames read_graph(const std::filesystem::path& path, const LoadOptions& options, Graph& graph) {
  constexpr Frames kDefaultPulse = 64;
  const std::optional<Frames> stated = read_pipeline(read_file(path), path.parent_path(), options, graph);
  return options.pulse.value_or(stated.value_or(kDefaultPulse));
}

}  // namespace pl
