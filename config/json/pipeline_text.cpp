#include "config/json/pipeline_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/json/json_values.h"
#include "config/json/op_catalogue.h"
#include "config/model_op.h"
#include "config/model_weights.h"
#include "config/tensors/safetensors.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

namespace fs = std::filesystem;
using Moves = std::map<fs::path, fs::path>;

/// Calls `visit(name, node)` for each node of a file that is known to load.
template <class Visit>
void for_each_node(Json& file, const Visit& visit) {
  for (Index number = 1; Json & node : file["nodes"])
    visit(node.value("name", fmt::format("{}#{}", as_text(node["op"]), number++)), node);
}

std::string dump(const Json& value) try { return value.dump(); } catch (const Json::type_error&) {
  throw Error("a name or a path is not UTF-8, so a pipeline file cannot hold it", "rename it");
}

/// Spreads the first `levels` of nesting over lines, and below those any object that is long.
std::string lay_out(const Json& value, int levels, const std::string& indent = "") {
  constexpr std::size_t kLongest = 200;
  if (value.is_primitive()) return dump(value);
  const bool spreads = !value.empty() && (levels > 0 || (value.is_object() && dump(value).size() > kLongest));
  const std::string inner = spreads ? indent + "  " : indent;
  std::vector<std::string> items;
  for (const auto& item : value.items())
    items.push_back((value.is_object() ? dump(item.key()) + ": " : "") +
                    lay_out(item.value(), levels - 1, inner));
  const std::string body = spreads ? fmt::format("\n{}{}\n{}", inner, fmt::join(items, ",\n" + inner), indent)
                                   : fmt::format("{}", fmt::join(items, ", "));
  return value.is_object() ? "{" + body + "}" : "[" + body + "]";
}

fs::path real_folder(const fs::path& folder) { return fs::weakly_canonical(fs::current_path() / folder); }

/// A '$' would make it a live parameter.
std::string as_reference(const fs::path& path) {
  return path.string().starts_with('$') ? "./" + path.string() : path.string();
}

/// A reference without the key of a tensor in it.
std::string file_part(const std::string& reference) {
  const std::size_t keyed = reference.find(".safetensors#");
  return keyed == std::string::npos ? reference : reference.substr(0, reference.find('#', keyed));
}

/// A reference to a file from one folder, as it reads from another.
std::string relocated(const std::string& reference, const fs::path& from, const fs::path& to,
                      const Moves& moved) {
  const std::size_t end = file_part(reference).size();
  const fs::path was = from / reference.substr(0, end);
  if (reference.starts_with('$') || (reference.starts_with('/') && !moved.contains(was))) return reference;
  const fs::path file = moved.contains(was) ? moved.at(was) : was;
  return as_reference(
             (real_folder(file.parent_path()) / file.filename()).lexically_proximate(real_folder(to))) +
         reference.substr(end);
}

}  // namespace

PipelineText describe_bare_model(const fs::path& path, const LoadOptions& options, const Graph& graph) {
  const Timing timing(graph);
  Json file{{"version", 1}};
  if (options.pulse) file["pulse"] = *options.pulse;
  if (options.quantize != Quantize::None) file["quantize"] = to_string(options.quantize);
  for (const GraphInput& input : graph.inputs()) {
    const Shape& shape = graph[input.node].type.shape;
    Json& port = file["inputs"][input.name] =
        shape.size() == 1 ? Json{{"channels", shape[0]}} : Json{{"shape", shape}};
    const bool is_resampled =
        input.node + 1 < graph.size() && graph[input.node + 1].name == input.name + "/resampled";
    if (input.rate) port["rate"] = *timing.rate(is_resampled ? input.node + 1 : input.node);
  }
  Json node{{"name", kBareModelName}, {"op", "model"}, {"file", path.filename().string()}};
  for (const auto& [name, text] : options.model) node[name] = parse_json(text);
  // The settings' paths are from the working directory, and the pipeline's from the model's folder.
  for (const char* name : {"constants", "weights"}) {
    if (!node.contains(name)) continue;
    for (Json& value : node[name]) {
      if (value.is_string() && !options.tensors.contains(as_text(value)))
        value = relocated(as_text(value), "", path.parent_path(), {});
    }
  }
  file["nodes"] = Json::array({node});
  // An ONNX model's outputs have names of their own.
  if (is_nam_file(path)) file["outputs"] = {{"output", kBareModelName}};
  return {path.parent_path(), dump(file), options.tensors};
}

PipelineText with_weights(PipelineText pipeline, const Graph& graph, const WeightTrace& trace,
                          const std::map<std::string, Tensor>& trained) {
  Json file = parse_json(pipeline.text);
  std::map<std::string, Json*> nodes;
  for_each_node(file, [&](const std::string& name, Json& node) { nodes[name] = &node; });
  for (const NamedWeights& tensor : trace.tensors) {
    const auto place =
        tensor.in_model ? Json::json_pointer("/weights") / tensor.name : Json::json_pointer() / tensor.name;
    Json& node = *nodes.at(tensor.node);
    const auto found = trained.find(tensor.key());
    if (found == trained.end() && !(node.contains(place) && node[place].is_object())) continue;
    const std::string array = fmt::format("<{}>", tensor.key());
    pipeline.arrays[array] = found != trained.end() ? found->second : *graph[tensor.constant].constant;
    (tensor.in_model ? node["weights"] : node)[tensor.name] = array;
  }
  pipeline.text = dump(file);
  return pipeline;
}

fs::path weights_path_for(const fs::path& path) { return fs::path(path).replace_extension(".safetensors"); }

PipelineFiles format_pipeline(const PipelineText& pipeline, const fs::path& path, const Moves& moved) {
  std::map<std::string, Tensor> stored;
  const auto refer = [&](Json& value, const NamedWeights& place) {
    if (!value.is_string()) return;
    const auto array = pipeline.arrays.find(as_text(value));
    if (array == pipeline.arrays.end()) {
      value = relocated(as_text(value), pipeline.folder, path.parent_path(), moved);
      return;
    }
    stored[place.key()] = array->second;
    value = as_reference(weights_path_for(path).filename()) + "#" + place.key();
  };
  // Only an inner file knows which of its arguments are paths, so those that name something are taken to be.
  const auto refer_in_arguments = [&](Json& holder, const std::string& name) {
    if (!holder.contains("arguments") || !holder["arguments"].is_object()) return;
    for (auto item = holder["arguments"].begin(); item != holder["arguments"].end(); ++item) {
      if (!item->is_string()) continue;
      const fs::path named = pipeline.folder / file_part(as_text(*item));
      if (std::error_code ignored; pipeline.arrays.contains(as_text(*item)) || moved.contains(named) ||
                                   fs::is_regular_file(named, ignored))
        refer(*item, {name, "arguments." + item.key()});
    }
  };
  Json file = parse_json(pipeline.text);
  refer_in_arguments(file, "");
  for_each_node(file, [&](const std::string& name, Json& node) {
    refer_in_arguments(node, name);
    for (const Attribute& attribute : find_op(as_text(node["op"])).attributes) {
      if (!node.contains(attribute.name)) continue;
      Json& value = node[attribute.name];
      if (attribute.kind == AttributeKind::Tensor || attribute.kind == AttributeKind::File)
        refer(value, {name, attribute.name});
      if (attribute.kind != AttributeKind::TensorMap || !value.is_object()) continue;
      for (auto item = value.begin(); item != value.end(); ++item)
        refer(*item, {name, item.key(), /*in_model=*/true});
    }
  });
  return {lay_out(file, 2) + "\n", format_safetensors(stored)};
}

}  // namespace pl
