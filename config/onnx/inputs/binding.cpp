#include "config/onnx/inputs/binding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/onnx/importer.h"
#include "config/onnx/inputs/inner_tensors.h"

namespace pl::onnx {
namespace {

using NameList = std::vector<std::string>;
using InputList = std::vector<const InputData*>;

template <class T>
bool contains(const std::vector<T>& list, const T& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

const InputData& find_input(const GraphData& model, const std::string& name) {
  std::vector<std::string> names;
  for (const InputData& input : model.inputs) {
    if (input.name == name) return input;
    names.push_back(input.name);
  }
  throw Error(fmt::format("the model has no input '{}'", name), suggest(name, names));
}

/// An inner tensor may serve as an output too.
void check_output(const std::string& name, const GraphData& model) {
  if (!contains(model.outputs, name)) check_tensor_name(model, name, "output or tensor");
}

Binding::Signal make_signal(const InputData& input, Index axis) {
  const std::vector<Dimension>& dimensions = dimensions_of(input);
  Binding::Signal signal{input.name, input.element, axis, sizes_of(input), dimensions[axis].size};
  signal.shape[axis] = 1;
  if (element_count(signal.shape) == 0)
    throw Error(fmt::format("its shape {} is empty", describe(dimensions)), "export the model again");
  return signal;
}

Literal fit_constant(const InputData& input, const Tensor& value) {
  if (!input.shape) return {value, input.element};
  Shape shape = sizes_of(input);
  // Symbolic axes are 1, unless the value's own shape fits or its size calls for one of them to grow.
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if ((*input.shape)[axis].size) continue;
    shape[axis] = value.rank() == std::ssize(shape)
                      ? value.shape()[axis]
                      : std::max<Index>(value.size() / std::max<Index>(element_count(shape), 1), 1);
  }
  return {value.size() == 1 ? value.reshaped({}).broadcast_to(shape) : value.reshaped(shape), input.element};
}

/// An axis holds time if it has the name of a signal's time axis. Exporters often give a padding mask's
/// another name, so the last axis of integers or booleans is taken for the first signal's time in any case.
std::map<Index, std::size_t> find_time_axes(const InputData& input, const GraphData& model,
                                            const std::vector<Binding::Signal>& signals) {
  std::map<Index, std::size_t> axes;
  if (!input.shape) return axes;
  const Index rank = std::ssize(*input.shape);
  const bool may_be_mask = input.element == Element::Integer || input.element == Element::Bool;
  for (Index axis = 0; axis < rank; ++axis) {
    const Dimension& own = (*input.shape)[axis];
    if (own.size) continue;
    for (std::size_t i = 0; i < signals.size() && !own.name.empty(); ++i) {
      if (dimensions_of(find_input(model, signals[i].name))[signals[i].axis].name == own.name)
        axes.emplace(axis, i);
    }
    if (may_be_mask && axis > 0 && axis == rank - 1) axes.emplace(axis, 0);
  }
  return axes;
}

std::map<std::string, std::string> fed_back(const NodeRequest& request) {
  return request.get_or<std::map<std::string, std::string>>("state", {});
}

NameList wanted_outputs(const GraphData& model, const NodeRequest& request) {
  NameList offered = request.get_or("outputs", model.outputs);
  for (const std::string& name : offered) at_place("'outputs'", [&] { check_output(name, model); });
  if (!request.has("outputs")) {
    for (const auto& [input, output] : fed_back(request)) {
      if (offered.size() > 1 && !contains(request.wanted_outputs, output)) std::erase(offered, output);
    }
  }
  if (request.wanted_outputs.empty()) return offered;
  NameList wanted = request.wanted_outputs;
  for (std::string& name : wanted) {
    if (name.empty()) name = offered.front();
    if (contains(offered, name)) continue;
    if (request.has("outputs"))
      throw Error(fmt::format("'outputs' leaves out '{}'", name), suggest(name, offered));
    check_output(name, model);
    offered.push_back(name);
  }
  std::erase_if(offered, [&](const std::string& name) { return !contains(wanted, name); });
  return offered;
}

/// The model's inputs that the node's own stand for: by name if those are the model's, or else in order. If
/// their numbers differ, all that the model needs.
InputList match_inputs(InputList free, const std::set<std::string>& needed, const NodeRequest& request) {
  InputList by_name;
  for (const std::string& name : request.input_names) {
    const auto found =
        std::find_if(free.begin(), free.end(), [&](const InputData* input) { return input->name == name; });
    if (found != free.end() && !contains(by_name, *found)) by_name.push_back(*found);
  }
  const auto is_covered = [&](const InputData* input) {
    return !needed.contains(input->name) || contains(by_name, input);
  };
  if (by_name.size() == request.inputs.size() && std::all_of(free.begin(), free.end(), is_covered))
    return by_name;
  if (free.size() != request.inputs.size())
    std::erase_if(free, [&](const InputData* input) { return !needed.contains(input->name); });
  return free;
}

/// The inputs that the request gives no value, of those that it may have to feed.
InputList free_inputs(const GraphData& model, const NodeRequest& request,
                      const std::set<std::string>& needed) {
  const auto constants = request.get_or<std::map<std::string, Tensor>>("constants", {});
  const NameList lengths = request.get_or("lengths", NameList());
  const auto states = fed_back(request);
  InputList free;
  for (const InputData& input : model.inputs) {
    if (states.contains(input.name) || constants.contains(input.name) || contains(lengths, input.name))
      continue;
    // In a bare model, an input that is not needed stays if it could be a signal, so that one command line
    // suits any outputs.
    const auto is_symbolic = [](const Dimension& axis) { return !axis.size; };
    const bool may_stay = !request.inputs.empty() ||
                          (input.shape && std::any_of(input.shape->begin(), input.shape->end(), is_symbolic));
    if (needed.contains(input.name) || (may_stay && !request.has("from"))) free.push_back(&input);
  }
  return request.inputs.empty() ? free : match_inputs(free, needed, request);
}

/// Gives each file to the input that it names, and the rest in order to those that may be signals.
void feed(std::vector<InputRole>& roles, const std::vector<FedFile>& files, bool are_named) {
  for (const FedFile& file : files) {
    if (file.input.empty() == are_named) continue;
    const auto role = std::find_if(roles.begin(), roles.end(), [&](const InputRole& one) {
      return are_named ? one.input->name == file.input : !one.is_fed && one.kind != InputRole::Kind::Side;
    });
    if (role == roles.end()) continue;
    role->is_fed = true;
    role->frame = file.frame;
  }
}

InputEvidence evidence_of(const Binder& binder) {
  const NodeRequest& request = binder.request;
  return {.expected = binder.expected,
          .axes = request.get_or("axis", Shape{}),
          .window = request.has("window") ? std::optional(request.get<Index>("window")) : std::nullopt,
          .inner = request.get_or("from", NameList()),
          .works_along = binder.works_along};
}

void check_input_count(const std::vector<InputRole>& roles, const NodeRequest& request) {
  if (request.inputs.empty() && roles.empty())
    throw Error("the model has no input to stream", "export it with the signal as an input");
  if (request.inputs.empty() || roles.size() == request.inputs.size()) return;
  NameList names;
  for (const InputRole& role : roles) names.push_back(role.input->name);
  throw Error(fmt::format("the node has {} input{}, but the model wants {}: {}", request.inputs.size(),
                          request.inputs.size() == 1 ? "" : "s", names.size(), quoted_list(names)),
              R"(list a signal for each in "inputs")");
}

void connect(Binding::Signal& signal, NodeId node, const Graph& graph) {
  const Shape& given = graph[node].type.shape;
  if (without_unit_axes(given) != without_unit_axes(signal.shape)) {
    throw Error(fmt::format("with time on axis {} it takes frames of {}, but '{}' gives {}", signal.axis,
                            to_string(frame_shape_of(signal.shape)), graph[node].name, to_string(given)),
                R"(check "axis", and the channels that come before the model)");
  }
  signal.node = node;
}

}  // namespace

Shape frame_shape_of(const Shape& shape) {
  return element_count(shape) == 1 ? Shape{1} : without_unit_axes(shape);
}

Ports Binder::find_ports() const {
  Ports ports{.outputs = wanted_outputs(model, request)};
  NameList computed = ports.outputs;
  for (const auto& [input, output] : fed_back(request)) computed.push_back(output);
  const std::set<std::string> needed = inputs_needed(model, computed);
  const InputEvidence evidence = evidence_of(*this);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  if (request.has("from") && std::none_of(evidence.inner.begin(), evidence.inner.end(), is_needed)) {
    throw Error("'from'",
                fmt::format("no output that is asked for comes from {}", quoted_list(evidence.inner)),
                "name an earlier tensor, or another output");
  }
  std::vector<InputRole>& roles = ports.inputs;
  for (const InputData* input : free_inputs(model, request, needed)) roles.push_back({input});

  std::vector<FedFile> files = bare.fed_files;
  for (const NodeId input : request.inputs) files.push_back({"", request.graph[input].type.shape});
  feed(roles, files, /*are_named=*/true);
  // If there are too few files to go round, the inputs that seem to be signals get them.
  if (!files.empty() && files.size() < roles.size()) find_roles(roles, evidence);
  feed(roles, files, /*are_named=*/false);
  find_roles(roles, evidence);
  std::erase_if(roles, [&](const InputRole& role) {
    return role.kind != InputRole::Kind::Signal && !role.is_fed && !is_needed(role.input->name);
  });
  return ports;
}

Binding Binder::bind() const {
  Binding binding;
  for (const auto& entry : request.get_or<std::map<std::string, Tensor>>("constants", {})) {
    binding.constants[entry.first] = at_place(fmt::format("constant '{}'", entry.first), [&] {
      return fit_constant(find_input(model, entry.first), entry.second);
    });
  }
  for (const std::string& name : request.get_or<std::vector<std::string>>("lengths", {})) {
    binding.lengths[name] =
        at_place("'lengths'", [&] { return fit_constant(find_input(model, name), Tensor::filled({}, 0)); });
  }
  for (const auto& entry : fed_back(request)) {
    at_place("'state'", [&] {
      const InputData& input = find_input(model, entry.first);
      check_output(entry.second, model);
      binding.states.push_back({input.name, entry.second, input.element, sizes_of(input)});
    });
  }

  const Ports ports = find_ports();
  binding.outputs = ports.outputs;
  const auto place_of = [](const InputRole& role) { return fmt::format("input '{}'", role.input->name); };
  for (const InputRole& role : ports.inputs)
    at_place(place_of(role), [&] { require_signal(role, evidence_of(*this)); });
  check_input_count(ports.inputs, request);
  for (const InputRole& role : ports.inputs) {
    at_place(place_of(role), [&] {
      Binding::Signal signal = make_signal(*role.input, role.axes.front());
      const NodeId node =
          request.inputs.empty()
              ? request.graph.add_input(signal.name, {frame_shape_of(signal.shape), request.dtype},
                                        bare.rate_of(signal.name))
              : request.inputs[binding.signals.size()];
      connect(signal, node, request.graph);
      binding.signals.push_back(std::move(signal));
    });
  }
  for (const auto& [name, literal] : binding.constants) {
    if (literal.tensor.size() == 1)
      binding.time_axes[name] = find_time_axes(find_input(model, name), model, binding.signals);
  }
  return binding;
}

}  // namespace pl::onnx
