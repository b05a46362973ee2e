#include "train/trainable.h"

#include "config/graph_file.h"
#include "config/model_op.h"

namespace pl {

Trainable load_trainable(const std::filesystem::path& path, const LoadOptions& options, std::uint64_t seed) {
  constexpr Frames kPulse = 64;
  return at_place(path.string(), [&] {
    Trainable model{.path = path, .trace = {.seed = seed}};
    const LimitScope limits(options.limits);
    Files files(options);
    read_graph(path, options, files, model.graph, &model.trace);
    model.pipeline = plan_pipeline(model.graph, kPulse);
    model.pipeline.files = files.paths();
    model.text = is_model_file(path)
                     ? describe_bare_model(path, options, model.graph)
                     : PipelineText{path.parent_path(), std::string(files.read(path)), options.tensors};
    return model;
  });
}

}  // namespace pl
