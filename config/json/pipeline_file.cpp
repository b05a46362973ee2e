// An inner pipeline is read into the same graph as the file that holds it, with its nodes' names under its
// own: `band/filter`. Nothing after this point knows of it, so it costs nothing while streaming, and saved
// state, reloads and rewrites treat its nodes like any others.

#include "config/json/pipeline_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "config/fingerprinter.h"
#include "config/graph_input.h"
#include "config/json/arguments.h"
#include "config/json/attributes.h"
#include "config/json/declarations.h"
#include "config/json/foreign_json.h"
#include "config/json/identity.h"
#include "config/json/labels.h"
#include "config/json/library.h"
#include "config/json/trainable_attributes.h"
#include "config/model_op.h"
#include "ops/math/cast.h"

namespace pl {
namespace {

Json parse_pipeline(std::string_view text) {
  Json file = parse_json(text);
  refuse_foreign_json(file, JsonKind::Pipeline);
  if (as_object(file).contains("version") && file["version"] != 1) {
    throw Error(
        fmt::format("the file's version is {}, and this pulseline reads version 1", file["version"].dump()),
        R"(write "version": 1, or use a newer pulseline)");
  }
  check_keys(file, {"version", "pulse", "dtype", "quantize", "arguments", "parameters", "inputs", "nodes",
                    "outputs", "$schema"});
  return file;
}

DType read_dtype(const Json& value) {
  if (value != "float32" && value != "float64") throw wrong_value(value, R"("float32" or "float64")");
  return value == "float32" ? DType::Float32 : DType::Float64;
}

Quantize read_quantize(const Json& value) { return parse_quantize(as_text(value)); }

const Json& declared_inputs(const Json& file) {
  const Json& inputs = read_key(file, "inputs", as_object);
  if (!inputs.empty()) return inputs;
  throw Error("'inputs' is empty", R"(declare one, such as {"audio": {"channels": 1, "rate": 48000}})");
}

/// What all the files of one pipeline add to.
struct Assembly {
  const LoadOptions& options;
  Files& files;
  Graph& graph;
  GraphFacts facts;
  Digest identity;
  Fingerprinter fingerprinter;
  std::shared_ptr<Timing> timing;
};

/// Reads one file.
class PipelineReader {
 public:
  struct Context {
    /// Empty for an op of the library, or a text that is in no file.
    std::filesystem::path path;
    std::filesystem::path folder;
    /// The rest are for an inner file. `outer` is the reader of the file that holds it.
    const PipelineReader* outer = nullptr;
    std::string prefix;
    ArgumentMap given;
  };

  PipelineReader(Assembly& assembly, std::string_view text, Context context, WeightTrace* trace = nullptr)
      : assembly_(assembly),
        graph_(assembly.graph),
        file_(parse_pipeline(text)),
        context_(std::move(context)),
        arguments_(bind_arguments(file_, context_.folder, context_.given)),
        trace_(trace),
        dtype_(context_.outer ? context_.outer->dtype_ : DType::Float32) {
    if (file_.contains("dtype")) dtype_ = read_key(file_, "dtype", read_dtype);
    if (file_.contains("parameters"))
      read_key(file_, "parameters", [&](const Json& all) { add_parameters(all); });
  }

  /// Reads the outermost file, whose inputs and outputs are the graph's.
  void read_whole() {
    if (file_.contains("quantize")) assembly_.facts.quantize = read_key(file_, "quantize", read_quantize);
    if (assembly_.options.quantize != Quantize::None) assembly_.facts.quantize = assembly_.options.quantize;
    const Json& inputs = declared_inputs(file_);
    for (const auto& item : inputs.items()) {
      at_place(fmt::format("input '{}'", item.key()),
               [&] { add_input(item.key(), read_input_declaration(item.value()), inputs.size() == 1); });
    }
    const std::vector<std::string>& wanted = assembly_.options.outputs;
    const bool states_outputs = file_.contains("outputs");
    Results results =
        read_nodes(states_outputs ? select_outputs(stated_outputs(), wanted) : stated_outputs(), wanted);
    if (results.named.empty()) results.named = {results.first};
    for (const Wire& output : states_outputs ? results.named : select_outputs(results.named, wanted)) {
      graph_.add_output(output.name, output.node);
      assembly_.facts.outputs[output.name] = output.channels;
    }
    if (file_.contains("pulse"))
      assembly_.facts.pulse =
          read_key(file_, "pulse", [](const Json& value) { return as_integer(value, 1); });
  }

 private:
  /// Reads an inner file, as the node of `request`.
  Results read_as_node(const NodeRequest& request, const std::vector<Wire>& inputs, bool by_name) {
    const Json any_one{{"input", Json::object()}};
    const Json& declared = file_.contains("inputs") ? declared_inputs(file_) : any_one;
    for (Wire& input : connect_inputs(declared, inputs, by_name, request)) {
      convert(input, dtype_, request);
      wiring_.add_input(input);
    }
    Digest connections;
    add_json(connections, declared);
    for (const Wire& input : inputs) add_json(connections, input.channels.labels);
    assembly_.fingerprinter.cover(graph_, connections.value());
    assembly_.timing = request.timed;

    Results results = read_nodes(stated_outputs(), request.wanted_outputs);
    convert(results.first, request.dtype, request);
    for (Wire& output : results.named) convert(output, request.dtype, request);
    return results;
  }

  void convert(Wire& wire, DType dtype, const NodeRequest& request) const {
    if (graph_[wire.node].type.dtype == dtype) return;
    // A cast would turn them into a signal of raw numbers.
    if (gives_events(graph_[wire.node])) {
      throw Error(
          fmt::format("the events of '{}' cannot pass between float32 and float64", graph_[wire.node].name),
          "give both files the same 'dtype', or move the detector to the other file");
    }
    wire.node = request.add(make_cast(graph_[wire.node].type), {wire.node});
  }

  std::vector<Binding> stated_outputs() const {
    return file_.contains("outputs") ? read_key(file_, "outputs", read_bindings) : std::vector<Binding>();
  }

  Results read_nodes(const std::vector<Binding>& outputs, const std::vector<std::string>& wanted) {
    for (const Json& node : read_key(file_, "nodes", as_list)) wiring_.add_node(node);
    Results results = wiring_.build_nodes(
        outputs, wanted,
        [&](const Entry& entry, const std::vector<Wire>& inputs) { return build(entry, inputs); });
    assembly_.identity.add_word(size_of(dtype_));
    add_json(assembly_.identity, file_.value("inputs", Json()));
    add_json(assembly_.identity, file_.value("outputs", Json()));
    return results;
  }

  /// A pipeline has one set of parameters, whichever of its files declare them.
  void add_parameters(const Json& parameters) {
    const std::vector<GraphParameter>& known = graph_.parameters();
    const Index earlier = std::ssize(known);
    for (const auto& item : as_object(parameters).items()) {
      const std::string& name = item.key();
      GraphParameter parameter =
          read_item(item, [&](const Json& value) { return read_parameter_declaration(name, value); });
      if (context_.given.contains(name)) continue;
      spend_work(static_cast<double>(earlier));
      const auto same = std::find_if(known.begin(), known.begin() + earlier,
                                     [&](const GraphParameter& other) { return other.name == name; });
      if (same == known.begin() + earlier) {
        graph_.add_parameter(std::move(parameter));
      } else if (*same != parameter && !context_.outer->declares_parameter(name)) {
        throw Error(fmt::format("another inner file declares the parameter '{}' otherwise", name),
                    "declare it in the outer file for both, or give one of them its own in 'arguments'");
      }
    }
  }

  /// Here, or in a file that holds this one.
  bool declares_parameter(const std::string& name) const {
    return (file_.contains("parameters") && file_["parameters"].contains(name)) ||
           (context_.outer && context_.outer->declares_parameter(name));
  }

  void add_input(const std::string& name, const InputDeclaration& input, bool is_only_input) {
    if (!input.shape) throw Error("it needs either 'channels' or a frame 'shape'", "give one of the two");
    const NodeId node =
        add_graph_input(graph_, name, {*input.shape, dtype_}, input.rate, assembly_.options, is_only_input);
    wiring_.add_input({name, node, {input.labels}});
    assembly_.facts.inputs[name] = {input.labels};
    assembly_.fingerprinter.cover(graph_, std::bit_cast<std::uint64_t>(input.rate.value_or(0)));
  }

  Results build(const Entry& entry, const std::vector<Wire>& inputs) {
    const OpSpec& op = *entry.op;
    // Inline weights can be large, so a node is copied only if there is something to fill in.
    const FilledNode filled = arguments_.empty() ? FilledNode() : fill_in_arguments(*entry.json, arguments_);
    const Json& node = arguments_.empty() ? *entry.json : filled.json;
    const TensorSources sources{context_.folder, assembly_.options, assembly_.files, filled.folders};
    NodeRequest request{.graph = graph_,
                        .name = context_.prefix + entry.name,
                        .dtype = dtype_,
                        .quantize = assembly_.facts.quantize,
                        .wanted_outputs = entry.wanted_outputs,
                        .trace = trace_,
                        .timed = assembly_.timing};
    check_attribute_names(node, op);
    const Index count = std::ssize(inputs);
    if (count < op.least_inputs || count > op.most_inputs) {
      throw Error(fmt::format("it has {} input{}", count, count == 1 ? "" : "s"),
                  count < op.least_inputs ? fmt::format("list at least {} in 'inputs'", op.least_inputs)
                                          : fmt::format("list at most {} in 'inputs'", op.most_inputs));
    }
    Digest settings;
    Results results = op.build ? build_op(op, node, sources, inputs, request, settings)
                               : build_pipeline(op, node, sources, inputs, request);
    apply_labels(node, graph_[results.first.node], results.first.channels);
    for (Wire& output : results.named) {
      if (output.node == results.first.node) output.channels = results.first.channels;
    }
    if (results.first.node >= request.first_part && results.named.empty())
      graph_.rename(results.first.node, request.name);
    assembly_.facts.written_ops[request.name] = op.name;
    assembly_.fingerprinter.cover(graph_, settings.value());
    return results;
  }

  Results build_op(const OpSpec& op, const Json& node, const TensorSources& sources,
                   const std::vector<Wire>& inputs, NodeRequest& request, Digest& settings) {
    request.read_file = [&](const std::string& path) {
      const std::string_view bytes = assembly_.files.read(path);
      assembly_.identity.add_bytes(bytes);
      settings.add_bytes(bytes);
      return bytes;
    };
    read_attributes(node, op, sources, request);
    add_node(assembly_.identity, node, op, request);
    add_settings(settings, node, op, request);
    std::vector<ChannelFacts> channels;
    for (const Wire& input : inputs) {
      channels.push_back(input.channels);
      request.inputs.push_back(input.node);
      request.input_names.push_back(input.name);
    }
    const NodeId first_new = graph_.size();
    const NodeId result = op.build(request);
    if (request.trace != nullptr) trace_attributes(op, request, first_new);
    Results results{{.node = result, .channels = follow_channels(op.name, request, result, channels)}};
    for (const GraphOutput& output : request.named_outputs)
      results.named.push_back({output.name, output.node});
    assembly_.timing = request.timed;
    return results;
  }

  /// The op is `pipeline`, or one of the library. Neither is traced: `fit` could not write an inner file's
  /// weights back.
  Results build_pipeline(const OpSpec& op, const Json& node, const TensorSources& sources,
                         const std::vector<Wire>& inputs, const NodeRequest& request) {
    // The inner nodes add their own settings, with the arguments filled in. Where files lie is left out.
    for (const std::string key : {"name", "op", "inputs"})
      add_json(assembly_.identity, node.value(key, Json()));
    Context inner{.outer = this, .prefix = request.name + "/"};
    const auto read = [&](std::string_view text) {
      constexpr double kStepsAFile = 64 * cost::kObject;
      spend_work(kStepsAFile + static_cast<double>(inner.prefix.size()));
      const bool by_name = node.contains("inputs") && node["inputs"].is_object();
      return PipelineReader(assembly_, text, inner).read_as_node(request, inputs, by_name);
    };
    if (const std::optional<std::string_view> text = library_text(op.name)) {
      for (const Attribute& attribute : op.attributes) {
        if (node.contains(attribute.name) && !node[attribute.name].is_null())
          inner.given[attribute.name] = {node[attribute.name], sources.folder_of(attribute.name)};
      }
      return read(*text);
    }
    if (node.contains("arguments") && !node["arguments"].is_null()) {
      for (const auto& item : read_key(node, "arguments", as_object).items())
        inner.given[item.key()] = {item.value(), sources.folder_of("arguments." + item.key())};
    }
    inner.path = sources.folder_of("file") / read_key(node, "file", as_text);
    inner.folder = inner.path.parent_path();
    check_nesting(inner.path);
    return at_place(inner.path.string(), [&] {
      if (is_model_file(inner.path))
        throw Error("it is a model, not a pipeline file", R"(write "op": "model")");
      return read(assembly_.files.read(inner.path));
    });
  }

  /// A cycle through symbolic links is not seen as one, but it ends at the limit.
  void check_nesting(const std::filesystem::path& path) const {
    std::string chain = path.filename().string();
    Index depth = 1;
    for (const PipelineReader* reader = this; reader != nullptr; reader = reader->context_.outer, ++depth) {
      const std::filesystem::path& open = reader->context_.path;
      spend_work(4 * cost::kObject + static_cast<double>(open.native().size() + chain.size()));
      chain.insert(0, open.filename().string() + " holds ");
      if (open.lexically_normal() == path.lexically_normal())
        throw Error("the files form a cycle: " + chain,
                    "break the cycle, since a pipeline cannot hold itself");
    }
    check_limit(Limit::Nesting, static_cast<double>(depth), "this chain of pipeline files");
  }

  Assembly& assembly_;
  Graph& graph_;
  const Json file_;
  const Context context_;
  const ArgumentMap arguments_;
  WeightTrace* trace_;
  DType dtype_;
  Wiring wiring_;
};

}  // namespace

GraphFacts read_pipeline(std::string_view text, const std::filesystem::path& folder,
                         const LoadOptions& options, Files& files, Graph& graph, WeightTrace* trace) {
  Assembly assembly{options, files, graph};
  // A text that is in a file is the first that was read.
  const std::filesystem::path path = files.paths().empty() ? std::filesystem::path() : files.paths().front();
  PipelineReader(assembly, text, {path, folder}, trace).read_whole();
  assembly.facts.identity = assembly.identity.value();
  assembly.facts.fingerprints = assembly.fingerprinter.list(graph);
  return std::move(assembly.facts);
}

}  // namespace pl
