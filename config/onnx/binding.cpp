#include "config/onnx/binding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/onnx/importer.h"

namespace pl::onnx {
namespace {

constexpr std::string_view kChooseAxis = R"(name the time axis with --axis ("axis" in a pipeline))";

template <class T>
bool contains(const std::vector<T>& list, const T& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

std::string describe(const std::vector<Dimension>& shape) {
  std::vector<std::string> sizes;
  for (const Dimension& axis : shape)
    sizes.push_back(axis.size ? std::to_string(*axis.size) : axis.name.empty() ? "?" : axis.name);
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

const std::vector<Dimension>& dimensions_of(const InputData& input) {
  if (!input.shape)
    throw Error("the model does not state its shape", "export the model with the shapes of its inputs");
  return *input.shape;
}

Shape sizes_of(const InputData& input) {
  Shape shape;
  for (const Dimension& axis : dimensions_of(input)) shape.push_back(axis.size.value_or(1));
  return shape;
}

const InputData& find_input(const GraphData& model, const std::string& name) {
  std::vector<std::string> names;
  for (const InputData& input : model.inputs) {
    if (input.name == name) return input;
    names.push_back(input.name);
  }
  throw Error(fmt::format("the model has no input '{}'", name), suggest(name, names));
}

void check_output(const std::string& name, const std::vector<std::string>& outputs) {
  if (!contains(outputs, name))
    throw Error(fmt::format("the model has no output '{}'", name), suggest(name, outputs));
}

Index default_axis(const std::vector<Dimension>& shape, std::optional<Frames> window) {
  Shape symbolic;
  Shape fitting;
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (!shape[axis].size) symbolic.push_back(axis);
    if (window && shape[axis].size == window) fitting.push_back(axis);
  }
  if (symbolic.size() > 1 && symbolic.front() == 0) symbolic.erase(symbolic.begin());
  if (symbolic.size() == 1) return symbolic.front();
  if (symbolic.empty() && fitting.size() == 1) return fitting.front();
  if (symbolic.empty()) {
    throw Error(
        fmt::format("its shape {} has no symbolic axis to take for time", describe(shape)),
        fmt::format(
            R"({}, or if it is not a signal, give it a value under "constants" or "state" in a pipeline, or list it under "lengths" if it is the clip's length)",
            kChooseAxis));
  }
  std::vector<std::string> candidates;
  for (const Index axis : symbolic) candidates.push_back(fmt::format("{} ('{}')", axis, shape[axis].name));
  throw Error(fmt::format("its shape is {}, and time could be axis {}", describe(shape),
                          fmt::join(candidates, " or ")),
              kChooseAxis);
}

Binding::Signal make_signal(const InputData& input, std::optional<Index> stated_axis,
                            std::optional<Frames> window) {
  const std::vector<Dimension>& dimensions = dimensions_of(input);
  const Index rank = std::ssize(dimensions);
  Index axis = stated_axis ? *stated_axis : default_axis(dimensions, window);
  if (axis < -rank || axis >= rank) {
    throw Error(
        fmt::format("its shape {} has no axis {}", describe(dimensions), axis),
        R"(choose another time axis, or if it is not a signal, give it a value under "constants" in a pipeline, or list it under "lengths" if it is the clip's length)");
  }
  axis = (axis + rank) % rank;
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

std::vector<std::string> wanted_outputs(const GraphData& model, const NodeRequest& request,
                                        const std::vector<Binding::State>& states) {
  std::vector<std::string> offered = request.get_or("outputs", model.outputs);
  for (const std::string& name : offered) at_place("'outputs'", [&] { check_output(name, model.outputs); });
  if (!request.has("outputs")) {
    for (const Binding::State& state : states) {
      if (offered.size() > 1 && !contains(request.wanted_outputs, state.output))
        std::erase(offered, state.output);
    }
  }
  if (request.wanted_outputs.empty()) return offered;
  std::vector<std::string> wanted = request.wanted_outputs;
  for (std::string& name : wanted) {
    if (name.empty()) name = offered.front();
    check_output(name, offered);
  }
  std::erase_if(offered, [&](const std::string& name) { return !contains(wanted, name); });
  return offered;
}

/// The model's inputs that the node's own stand for: by name if those are the model's, or else in order.
std::vector<const InputData*> match_inputs(std::vector<const InputData*> free,
                                           const std::set<std::string>& needed, const NodeRequest& request) {
  std::vector<const InputData*> by_name;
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
  if (free.size() == request.inputs.size()) return free;
  std::vector<std::string> names;
  for (const InputData* input : free) names.push_back(input->name);
  throw Error(
      fmt::format("the node has {} input{}, but the model wants {}: {}", request.inputs.size(),
                  request.inputs.size() == 1 ? "" : "s", names.size(), quoted_list(names)),
      R"(list a signal for each in "inputs", or give the others values under "constants" (1 for a padding mask) or "state", or list the clip's length under "lengths")");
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

Binding bind(const GraphData& model, const NodeRequest& request, const LoadOptions& bare) {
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
  for (const auto& entry : request.get_or<std::map<std::string, std::string>>("state", {})) {
    at_place("'state'", [&] {
      const InputData& input = find_input(model, entry.first);
      check_output(entry.second, model.outputs);
      binding.states.push_back({input.name, entry.second, input.element, sizes_of(input)});
    });
  }
  binding.outputs = wanted_outputs(model, request, binding.states);

  std::vector<std::string> computed = binding.outputs;
  for (const Binding::State& state : binding.states) computed.push_back(state.output);
  const std::set<std::string> needed = inputs_needed(model, computed);
  std::vector<const InputData*> free;
  for (const InputData& input : model.inputs) {
    const bool is_state = std::any_of(binding.states.begin(), binding.states.end(),
                                      [&](auto& state) { return state.input == input.name; });
    if (!is_state && !binding.constants.contains(input.name) && !binding.lengths.contains(input.name))
      free.push_back(&input);
  }
  const bool is_bare = request.inputs.empty();
  if (is_bare) {
    // An input that is not needed stays if it could be a signal, so that one command line suits any outputs.
    std::erase_if(free, [&](const InputData* input) {
      const auto is_symbolic = [](const Dimension& axis) { return !axis.size; };
      return !needed.contains(input->name) &&
             (!input->shape || std::none_of(input->shape->begin(), input->shape->end(), is_symbolic));
    });
    if (free.empty())
      throw Error("the model has no input to stream", "export it with the signal as an input");
  } else {
    free = match_inputs(free, needed, request);
  }

  const Shape axes = request.get_or("axis", Shape{});
  if (axes.size() > 1 && axes.size() != free.size()) {
    throw Error(fmt::format("'axis' has {} entries for {} signals", axes.size(), free.size()),
                "give one for all, or one for each");
  }
  for (std::size_t i = 0; i < free.size(); ++i) {
    at_place(fmt::format("input '{}'", free[i]->name), [&] {
      Binding::Signal signal =
          make_signal(*free[i], axes.empty() ? std::nullopt : std::optional(axes[i % axes.size()]),
                      request.has("window") ? std::optional(request.get<Index>("window")) : std::nullopt);
      const NodeId node =
          is_bare ? request.graph.add_input(signal.name, {frame_shape_of(signal.shape), request.dtype},
                                            bare.rate_of(signal.name))
                  : request.inputs[i];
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
