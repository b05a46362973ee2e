#include "config/graph_file.h"

#include "config/file_contents.h"
#include "config/json/pipeline_file.h"
#include "config/model_op.h"

namespace pl {

Frames read_graph(const std::filesystem::path& path, const LoadOptions& options, Graph& graph) {
  constexpr Frames kDefaultPulse = 64;
  std::optional<Frames> stated;
  if (is_model_file(path)) {
    read_bare_model(path, options, graph);
  } else if (options.axis || options.window || options.hop) {
    throw Error("--axis, --window and --hop are for a bare model",
                "in a pipeline file, set them on its `model` node");
  } else {
    stated = read_pipeline(read_file(path), path.parent_path(), options, graph);
  }
  return options.pulse.value_or(stated.value_or(kDefaultPulse));
}

}  // namespace pl
