#include "config/json/pipeline_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "config/fingerprinter.h"
#include "config/graph_input.h"
#include "config/json/attributes.h"
#include "config/json/foreign_json.h"
#include "config/json/identity.h"
#include "config/json/labels.h"
#include "config/json/op_catalogue.h"
#include "config/json/trainable_attributes.h"

namespace pl {
namespace {

/// A name for a value, and the reference to it: `node` or `node.output`.
struct Binding {
  std::string name;
  std::string reference;
};

/// Reads {name: reference}, or references that are their own names.
std::vector<Binding> read_bindings(const Json& value) {
  if (value.empty()) throw wrong_value(value, "at least one name");
  if (!value.is_object())
    return read_each(value, [](const Json& item) { return Binding{as_text(item), as_text(item)}; });
  std::vector<Binding> bindings;
  for (const auto& item : value.items()) bindings.push_back({item.key(), read_item(item, as_text)});
  return bindings;
}

DType read_dtype(const Json& value) {
  if (value != "float32" && value != "float64") throw wrong_value(value, R"("float32" or "float64")");
  return value == "float32" ? DType::Float32 : DType::Float64;
}

double read_rate(const Json& value) {
  if (as_number(value) <= 0) throw wrong_value(value, "frames a second, above zero");
  return as_number(value);
}

/// An input or a node of the file.
struct Entry {
  std::string name;
  /// Null for an input.
  const Json* json = nullptr;
  const OpSpec* op = nullptr;
  std::vector<Binding> inputs;
  /// How many of them, from the first, are known to be built.
  std::size_t ready = 0;
  std::vector<std::string> wanted_outputs;
  enum { Waiting, Building, Built } state = Waiting;
  NodeId result = 0;
  std::vector<GraphOutput> named_outputs;
  /// Those of `result`.
  ChannelFacts channels;

  std::string place() const {
    return op ? fmt::format("node '{}' ({})", name, op->name) : fmt::format("node '{}'", name);
  }
};

class PipelineReader {
 public:
  PipelineReader(const Json& file, const TensorSources& sources, Graph& graph)
      : file_(file), sources_(sources), options_(sources.options), graph_(graph) {}

  GraphFacts read() {
    if (file_.contains("dtype")) dtype_ = read_key(file_, "dtype", read_dtype);
    if (file_.contains("parameters"))
      read_key(file_, "parameters", [&](const Json& all) { add_parameters(all); });
    for (const auto& item : read_key(file_, "inputs", as_object).items()) {
      at_place(fmt::format("input '{}'", item.key()), [&] { add_input(item.key(), item.value()); });
    }
    if (entries_.empty())
      throw Error("'inputs' is empty", R"(declare one, such as {"audio": {"channels": 1, "rate": 48000}})");
    for (const Json& node : read_key(file_, "nodes", as_list)) declare_node(node);

    const bool states_outputs = file_.contains("outputs");
    std::vector<Binding> outputs;
    if (states_outputs) {
      outputs = select_outputs(read_key(file_, "outputs", read_bindings), options_.outputs);
    } else {
      entries_.back().wanted_outputs = options_.outputs;
    }
    for (const Binding& output : outputs)
      at_place(fmt::format("output '{}'", output.name), [&] { note_wanted(output); });
    for (const Entry& entry : entries_) {
      at_place(entry.place(), [&] {
        std::for_each(entry.inputs.begin(), entry.inputs.end(), [&](auto& in) { note_wanted(in); });
      });
    }
    for (std::size_t i = 0; i < entries_.size(); ++i) build_after_its_inputs(i);

    for (const Binding& output : outputs) {
      graph_.add_output(output.name,
                        at_place(fmt::format("output '{}'", output.name), [&] { return value_of(output); }));
      facts_.outputs[output.name] = channels_in(output);
    }
    if (!states_outputs) add_default_outputs(entries_.back());

    identity_.add_word(size_of(dtype_));
    add_json(identity_, file_["inputs"]);
    add_json(identity_, file_.value("outputs", Json()));
    facts_.identity = identity_.value();
    facts_.fingerprints = fingerprinter_.list(graph_);
    return facts_;
  }

 private:
  void add_parameters(const Json& parameters) {
    for (const auto& item : as_object(parameters).items())
      graph_.add_parameter({item.key(), read_item(item, as_number)});
  }

  Entry& add_entry(std::string name) {
    if (name.empty()) throw Error("a name is empty", "give each input a name, and each node one or none");
    if (!positions_.emplace(name, entries_.size()).second) {
      throw Error(fmt::format("the name '{}' is used twice", name), "give each input and node its own name");
    }
    entries_.push_back({.name = std::move(name)});
    return entries_.back();
  }

  void add_input(const std::string& name, const Json& input) {
    check_keys(input, {"channels", "shape", "rate"});
    if (input.contains("channels") == input.contains("shape")) {
      throw Error("it needs either 'channels' or a frame 'shape'", "give one of the two");
    }
    const auto size = [](const Json& item) { return as_integer(item, 1); };
    Entry& entry = add_entry(name);
    Shape shape;
    if (input.contains("shape")) {
      shape = read_key(input, "shape", [&](const Json& list) { return read_each(list, size); });
    } else if (input["channels"].is_array()) {
      entry.channels.labels = read_key(input, "channels", read_labels);
      shape = {std::ssize(entry.channels.labels)};
    } else {
      shape = {read_key(input, "channels", size)};
    }
    facts_.inputs[name] = entry.channels;
    const auto rate =
        input.contains("rate") ? std::optional(read_key(input, "rate", read_rate)) : std::nullopt;
    entry.result =
        add_graph_input(graph_, name, {shape, dtype_}, rate, options_, file_["inputs"].size() == 1);
    fingerprinter_.cover(graph_, std::bit_cast<std::uint64_t>(rate.value_or(0)));
    entry.state = Entry::Built;
  }

  void declare_node(const Json& node) {
    const std::size_t inputs = graph_.inputs().size();
    const std::size_t number = entries_.size() - inputs + 1;
    const std::string name = at_place(fmt::format("node {}", number), [&] {
      if (as_object(node).contains("name")) return read_key(node, "name", as_text);
      return fmt::format("{}#{}", read_key(node, "op", as_text), number);
    });
    const std::string before = entries_.back().name;
    Entry& entry = add_entry(name);
    entry.json = &node;
    at_place(entry.place(), [&] {
      entry.op = &find_op(read_key(node, "op", as_text));
      if (node.contains("inputs")) {
        entry.inputs = read_key(node, "inputs", read_bindings);
      } else if (number > 1) {
        entry.inputs = {{before, before}};
      } else {
        for (const GraphInput& input : graph_.inputs()) entry.inputs.push_back({input.name, input.name});
        entry.inputs.resize(std::min<std::size_t>(inputs, entry.op->most_inputs));
      }
    });
  }

  /// The entry that a reference names, and which of its outputs, if it says.
  std::pair<std::size_t, std::string> resolve(std::string_view reference) const {
    // Names may hold dots themselves, so the longest one that fits wins.
    for (std::size_t end = reference.size(); end != std::string::npos && end > 0;
         end = reference.rfind('.', end - 1)) {
      const auto found = positions_.find(reference.substr(0, end));
      if (found != positions_.end())
        return {found->second, std::string(reference.substr(std::min(end + 1, reference.size())))};
    }
    std::vector<std::string> names;
    for (const Entry& entry : entries_) {
      if (!entry.json || entry.json->contains("name")) names.push_back(entry.name);
    }
    throw Error(fmt::format("there is no input or node '{}'", reference), suggest(reference, names));
  }

  void note_wanted(const Binding& binding) {
    auto [position, output] = resolve(binding.reference);
    entries_[position].wanted_outputs.push_back(std::move(output));
  }

  NodeId value_of(const Binding& binding) const {
    const auto [position, output] = resolve(binding.reference);
    const Entry& entry = entries_[position];
    if (output.empty()) return entry.result;
    if (entry.named_outputs.empty()) {
      throw Error(fmt::format("'{}' has one output, with no name", entry.name),
                  fmt::format("write '{}'", entry.name));
    }
    return select_outputs(entry.named_outputs, {output}).front().node;
  }

  ChannelFacts channels_in(const Binding& binding) const {
    const Entry& entry = entries_[resolve(binding.reference).first];
    return value_of(binding) == entry.result ? entry.channels : ChannelFacts{};
  }

  /// Nodes may be written in any order. The walk keeps its own stack, since a chain can be very long.
  void build_after_its_inputs(std::size_t first) {
    for (std::vector<std::size_t> path{first}; !path.empty();) {
      Entry& entry = entries_[path.back()];
      const auto missing =
          std::find_if(entry.inputs.begin() + entry.ready, entry.inputs.end(), [&](const Binding& input) {
            return entries_[resolve(input.reference).first].state != Entry::Built;
          });
      if (missing == entry.inputs.end()) {
        if (entry.state != Entry::Built) at_place(entry.place(), [&] { build(entry); });
        path.pop_back();
        continue;
      }
      entry.state = Entry::Building;
      entry.ready = missing - entry.inputs.begin();
      const std::size_t next = resolve(missing->reference).first;
      if (entries_[next].state == Entry::Building)
        throw cycle({std::find(path.begin(), path.end(), next), path.end()});
      path.push_back(next);
    }
  }

  Error cycle(const std::vector<std::size_t>& path) const {
    std::string names;
    for (const std::size_t position : path) names += fmt::format("'{}' reads ", entries_[position].name);
    const Entry& first = entries_[path.front()];
    return {first.place(), fmt::format("its inputs form a cycle: {}'{}'", names, first.name),
            "break the cycle, since a node cannot depend on its own output"};
  }

  void build(Entry& entry) {
    const OpSpec& op = *entry.op;
    NodeRequest request{.graph = graph_,
                        .name = entry.name,
                        .dtype = dtype_,
                        .wanted_outputs = entry.wanted_outputs,
                        .trace = sources_.trace,
                        .timed = timing_};
    Digest settings;
    request.read_file = [&](const std::string& path) {
      const std::string_view bytes = sources_.files.read(path);
      identity_.add_bytes(bytes);
      settings.add_bytes(bytes);
      return bytes;
    };
    read_attributes(*entry.json, op, sources_, request);
    add_node(identity_, *entry.json, op, request);
    add_settings(settings, *entry.json, op, request);
    const Index count = std::ssize(entry.inputs);
    if (count < op.least_inputs || count > op.most_inputs) {
      throw Error(fmt::format("it has {} input{}", count, count == 1 ? "" : "s"),
                  count < op.least_inputs ? fmt::format("list at least {} in 'inputs'", op.least_inputs)
                                          : fmt::format("list at most {} in 'inputs'", op.most_inputs));
    }
    std::vector<ChannelFacts> channels;
    for (const Binding& input : entry.inputs) {
      channels.push_back(channels_in(input));
      request.inputs.push_back(value_of(input));
      request.input_names.push_back(input.name);
    }
    const NodeId first_new = graph_.size();
    entry.result = op.build(request);
    if (request.trace != nullptr) trace_attributes(op, request, first_new);
    entry.channels = follow_channels(*entry.json, request, entry.result, channels);
    facts_.written_ops[entry.name] = op.name;
    timing_ = request.timed;
    entry.named_outputs = std::move(request.named_outputs);
    if (entry.result >= first_new && entry.named_outputs.empty()) graph_.rename(entry.result, entry.name);
    fingerprinter_.cover(graph_, settings.value());
    entry.state = Entry::Built;
  }

  void add_default_outputs(const Entry& last) {
    std::vector<GraphOutput> outputs = last.named_outputs;
    if (outputs.empty())
      outputs = {{last.json && last.json->contains("name") ? last.name : "output", last.result}};
    for (const GraphOutput& output : select_outputs(outputs, options_.outputs)) {
      graph_.add_output(output.name, output.node);
      if (output.node == last.result) facts_.outputs[output.name] = last.channels;
    }
  }

  const Json& file_;
  const TensorSources& sources_;
  const LoadOptions& options_;
  Graph& graph_;
  DType dtype_ = DType::Float32;
  Digest identity_;
  Fingerprinter fingerprinter_;
  GraphFacts facts_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t, std::less<>> positions_;
  std::shared_ptr<Timing> timing_;
};

}  // namespace

GraphFacts read_pipeline(std::string_view text, const std::filesystem::path& folder,
                         const LoadOptions& options, Files& files, Graph& graph, WeightTrace* trace) {
  const Json file = parse_json(text);
  refuse_foreign_json(file, JsonKind::Pipeline);
  if (as_object(file).contains("version") && file["version"] != 1) {
    throw Error(
        fmt::format("the file's version is {}, and this pulseline reads version 1", file["version"].dump()),
        R"(write "version": 1, or use a newer pulseline)");
  }
  check_keys(file, {"version", "pulse", "dtype", "parameters", "inputs", "nodes", "outputs", "$schema"});
  GraphFacts facts = PipelineReader(file, {folder, options, files, trace}, graph).read();
  if (file.contains("pulse"))
    facts.pulse = read_key(file, "pulse", [](const Json& value) { return as_integer(value, 1); });
  return facts;
}

}  // namespace pl
