#include "config/graph_file.h"

#include "config/fingerprinter.h"
#include "config/foreign_file.h"
#include "config/json/pipeline_file.h"
#include "config/model_op.h"
#include "engine/digest.h"

namespace pl {
namespace {

std::uint64_t bare_model_identity(const LoadOptions& options, Files& files) {
  Digest digest;
  for (const std::filesystem::path& path : std::vector(files.paths())) digest.add_bytes(files.read(path));
  digest.add_word(options.axis.value_or(INT64_MAX));
  digest.add_word(options.window.value_or(0));
  digest.add_word(options.hop.value_or(options.window.value_or(0)));
  return digest.value();
}

}  // namespace

GraphFacts read_graph(const std::filesystem::path& path, const LoadOptions& options, Files& files,
                      Graph& graph, WeightTrace* trace) {
  if (is_model_file(path)) {
    read_bare_model(path, options, files, graph, trace);
    const std::uint64_t identity = bare_model_identity(options, files);
    Fingerprinter fingerprinter;
    fingerprinter.cover(graph, identity);
    return {.quantize = options.quantize, .identity = identity, .fingerprints = fingerprinter.list(graph)};
  }
  const std::string_view text = files.read(path);
  refuse_foreign_model(text);
  if (options.axis || options.window || options.hop || options.max_frames) {
    throw Error("--axis, --window, --hop and --max-frames are for a bare model",
                "in a pipeline file, set them on its `model` node");
  }
  return read_pipeline(text, path.parent_path(), options, files, graph, trace);
}

}  // namespace pl
