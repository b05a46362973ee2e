#include "config/model_op.h"

#include <fmt/format.h>

#include "config/foreign_file.h"
#include "config/importers.h"
#include "config/json/attributes.h"
#include "config/json/identity.h"
#include "config/model_settings.h"
#include "config/text.h"

namespace pl {
namespace {

/// A request without inputs is for a bare model, which declares them with the rates in `bare`.
NodeId add_model(NodeRequest& request, const LoadOptions& bare) {
  const std::string path = request.get<std::string>("file");
  const std::string_view bytes = request.read_file(path);
  refuse_foreign_model(bytes);
  // Each read adds to the pipeline's identity, which saved states hold, so the importer gets these bytes.
  request.read_file = [path, bytes, read = request.read_file](const std::string& file) {
    return file == path ? bytes : read(file);
  };
  const ModelImporter* importer = find_model_importer(path);
  if (importer == nullptr)
    throw Error("its name ends in neither .onnx nor .nam", "name a model of one of those kinds");
  for (const std::string_view name : importer->unused_attributes) {
    if (request.has(name))
      throw Error(fmt::format("'{}' does not apply to {}", name, importer->kind), "remove it");
  }
  return importer->add(request, bare);
}

/// Saved states hold this identity, so what goes into it cannot change. `axis`, `window` and `hop` always
/// count, and any other setting only where it is given. `max_frames` never does, so a stream may resume under
/// another.
std::uint64_t bare_model_identity(Json settings, const NodeRequest& request, Files& files) {
  Digest digest;
  for (const std::filesystem::path& path : std::vector(files.paths())) digest.add_bytes(files.read(path));
  const Shape axes = request.get_or("axis", Shape{INT64_MAX});
  for (const Index axis : axes) digest.add_word(axis);
  const auto window = request.get_or<Index>("window", 0);
  digest.add_word(window);
  digest.add_word(request.get_or("hop", window));
  for (const char* name : {"file", "axis", "window", "hop", "max_frames"}) settings.erase(name);
  add_settings(digest, settings, model_op(), request);
  return digest.value();
}

}  // namespace

bool is_model_file(const std::filesystem::path& path) { return find_model_importer(path) != nullptr; }

bool is_nam_file(const std::filesystem::path& path) { return lower_case_extension(path) == ".nam"; }

OpSpec model_op() {
  using Kind = AttributeKind;
  return {
      "model",
      "An ONNX or Neural Amp Modeler file. Its inputs and outputs keep the model's names.",
      "as its own ops do; with `window`, a window",
      1,
      kAnyInputs,
      {{.name = "file", .kind = Kind::File, .doc = "The .onnx or .nam.", .required = true},
       {.name = "axis",
        .kind = Kind::Integers,
        .doc = "The time axis of its inputs, or of each. By default, the only symbolic one that is no "
               "batch, or the one that is as long as the window."},
       {.name = "constants",
        .kind = Kind::TensorMap,
        .doc = "Values for inputs that are not signals, reshaped to fit.",
        .may_be_live = true},
       {.name = "lengths",
        .kind = Kind::Names,
        .doc = "Inputs that are given the length of the clip, in frames of the first signal."},
       {.name = "weights",
        .kind = Kind::TensorMap,
        .doc = "Tensors that replace the model's own of the same names, as `fit` writes."},
       {.name = "from",
        .kind = Kind::Names,
        .doc = "Inner tensors at which to begin. They become the inputs."},
       {.name = "outputs",
        .kind = Kind::Names,
        .doc = "The outputs or inner tensors to keep. The rest of the model is pruned."},
       {.name = "window",
        .kind = Kind::Integer,
        .doc = "Call the model on each complete window of this many frames.",
        .minimum = 1},
       {.name = "hop",
        .kind = Kind::Integer,
        .doc = "The frames from one window to the next; by default, `window`.",
        .minimum = 1},
       {.name = "context",
        .kind = Kind::Integers,
        .doc = "[before, after]: so many frames at each end of a window are only context. Windows advance by "
               "the rest, and their results are cut and joined into one signal.",
        .minimum = 0},
       {.name = "max_frames",
        .kind = Kind::Integer,
        .doc = "The longest stream, in frames of its first input. It sizes the cache of attention over all "
               "of the past. The next frame is an error.",
        .minimum = 1},
       {.name = "output_axis",
        .kind = Kind::Integer,
        .doc = "Each call gives a run of frames along this axis of its outputs, not one frame."},
       {.name = "state",
        .kind = Kind::NameMap,
        .doc =
            "For each input that holds state, the output that feeds it on the next call. It starts at zero."},
       {.name = "seed",
        .kind = Kind::Integer,
        .doc =
            "For its random ops; by default, 0. A value depends only on the seed, the node and the frame's "
            "number.",
        .minimum = 0},
       {.name = "size",
        .kind = Kind::Number,
        .doc = "Which size of a slimmable .nam, from 0 to 1; by default, 1.",
        .minimum = 0},
       {.name = "loudness",
        .kind = Kind::Number,
        .doc = "Bring a .nam from the loudness that it states to this one, in dB. Players normalise to -18."},
       {.name = "input_level",
        .kind = Kind::Number,
        .doc =
            "The dBu that full scale stands for at your input. A .nam is then driven as the amp would be."},
       {.name = "output_level",
        .kind = Kind::Number,
        .doc = "The same at your output, in place of `loudness`. A .nam then gives the amp's own voltage."}},
      [](NodeRequest& request) {
        return at_place(request.get<std::string>("file"), [&] { return add_model(request, {}); });
      }};
}

std::uint64_t read_bare_model(const std::filesystem::path& path, const LoadOptions& options, Files& files,
                              Graph& graph, WeightTrace* trace) {
  NodeRequest request{
      .graph = graph, .quantize = options.quantize, .wanted_outputs = options.outputs, .trace = trace};
  request.read_file = [&](const std::string& file) { return files.read(file); };
  // The model is the first of the files, before any that its settings name.
  files.read(path);
  Json node = parse_json(format_settings(options.model));
  node["file"] = path.string();
  read_attributes(node, model_op(), {.options = options, .files = files}, request);
  const NodeId result = add_model(request, options);
  if (request.named_outputs.empty()) request.named_outputs = {{"output", result}};
  for (const GraphOutput& output : select_outputs(request.named_outputs, options.outputs))
    graph.add_output(output.name, output.node);
  return bare_model_identity(std::move(node), request, files);
}

}  // namespace pl
