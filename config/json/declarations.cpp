#include "config/json/declarations.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/json/labels.h"
#include "engine/limits.h"
#include "ops/shape/rearrange.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

double read_rate(const Json& value) {
  if (as_number(value) <= 0) throw wrong_value(value, "frames a second, above zero");
  return as_number(value);
}

Wire fit_to_declaration(Wire wire, const InputDeclaration& declared, const NodeRequest& request) {
  const Shape shape = request.graph[wire.node].type.shape;
  if (declared.shape && without_unit_axes(*declared.shape) != without_unit_axes(shape)) {
    throw Error(
        fmt::format("it takes frames of {}, and is given {}", to_string(*declared.shape), to_string(shape)),
        "'mix' or 'select' channels before it, or declare the input as {} to take any");
  }
  const std::optional<double> rate = request.timing().rate(wire.node);
  if (declared.rate && rate && std::abs(*rate / *declared.rate - 1) > 1e-9) {
    throw Error(
        fmt::format("it takes {} Hz, and is given {} Hz", *declared.rate, *rate),
        fmt::format(R"(put {{"op": "resample", "rate": {}}} before it, or remove its 'rate' to take any)",
                    *declared.rate));
  }
  if (declared.shape && *declared.shape != shape) {
    // Once reshaped, events are plain numbers, four to each of their labels.
    if (gives_events(request.graph[wire.node])) wire.channels = {};
    wire.node = request.add(make_reshape(*declared.shape), {wire.node});
  }
  if (declared.labels.empty()) return wire;
  if (const std::optional<Shape> order = order_of_labels(declared.labels, wire.channels.labels))
    wire.node = request.add(make_take({std::ssize(*order)}, 0, *order), {wire.node});
  wire.channels.labels = declared.labels;
  return wire;
}

}  // namespace

GraphParameter read_parameter_declaration(const std::string& name, const Json& declaration) {
  if (!declaration.is_object()) return {name, as_number(declaration)};
  check_keys(declaration, {"value", "min", "max", "unit"});
  GraphParameter parameter{name, read_key(declaration, "value", as_number)};
  if (declaration.contains("min")) parameter.min = read_key(declaration, "min", as_number);
  if (declaration.contains("max")) parameter.max = read_key(declaration, "max", as_number);
  if (declaration.contains("unit")) parameter.unit = read_key(declaration, "unit", as_text);
  if (parameter.min > parameter.max)
    throw Error(fmt::format("'min' is {}, and 'max' only {}", parameter.min, parameter.max), "swap them");
  parameter.check(parameter.value);
  return parameter;
}

InputDeclaration read_input_declaration(const Json& declaration) {
  check_keys(declaration, {"channels", "shape", "rate"});
  if (declaration.contains("channels") && declaration.contains("shape"))
    throw Error("it needs either 'channels' or a frame 'shape'", "give one of the two");
  const auto size = [](const Json& item) { return as_integer(item, 1); };
  InputDeclaration input;
  if (declaration.contains("shape")) {
    input.shape = read_key(declaration, "shape", [&](const Json& list) { return read_each(list, size); });
  } else if (declaration.contains("channels") && declaration["channels"].is_array()) {
    input.labels = read_key(declaration, "channels", read_labels);
    input.shape = Shape{std::ssize(input.labels)};
  } else if (declaration.contains("channels")) {
    input.shape = Shape{read_key(declaration, "channels", size)};
  }
  if (declaration.contains("rate")) input.rate = read_key(declaration, "rate", read_rate);
  return input;
}

std::vector<Wire> connect_inputs(const Json& inputs, const std::vector<Wire>& given, bool by_name,
                                 const NodeRequest& request) {
  std::vector<std::string> names;
  for (const auto& item : inputs.items()) names.push_back(item.key());
  if (given.size() != names.size()) {
    throw Error(fmt::format("it takes the input{} {}, and is given {}", names.size() == 1 ? "" : "s",
                            quoted_list(names), given.size()),
                fmt::format("list {} in the node's 'inputs'", names.size()));
  }
  spend_work(static_cast<double>(names.size() * names.size()));
  std::vector<Wire> connected(names.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::size_t at = by_name ? std::find(names.begin(), names.end(), given[i].name) - names.begin() : i;
    if (at == names.size())
      throw Error(fmt::format("it has no input '{}'", given[i].name), suggest(given[i].name, names));
    connected[at] = at_place(fmt::format("input '{}'", names[at]), [&] {
      return fit_to_declaration(given[i], read_input_declaration(inputs[names[at]]), request);
    });
    connected[at].name = names[at];
  }
  return connected;
}

}  // namespace pl
