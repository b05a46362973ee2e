#include "config/graph_file.h"

#include "config/fingerprinter.h"
#include "config/foreign_file.h"
#include "config/json/pipeline_file.h"
#include "config/model_op.h"
#include "config/model_settings.h"

namespace pl {

GraphFacts read_graph(const std::filesystem::path& path, const LoadOptions& options, Files& files,
                      Graph& graph, WeightTrace* trace) {
  if (is_model_file(path)) {
    const std::uint64_t identity = read_bare_model(path, options, files, graph, trace);
    Fingerprinter fingerprinter;
    fingerprinter.cover(graph, identity);
    return {.quantize = options.quantize, .identity = identity, .fingerprints = fingerprinter.list(graph)};
  }
  const std::string_view text = files.read(path);
  refuse_foreign_model(text);
  if (!options.model.empty()) {
    const std::string& attribute = options.model.begin()->first;
    throw Error(model_flag(attribute).name() + " is for a bare model",
                "in a pipeline file, set '" + attribute + "' on its `model` node");
  }
  return read_pipeline(text, path.parent_path(), options, files, graph, trace);
}

}  // namespace pl
