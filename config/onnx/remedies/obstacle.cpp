#include "config/onnx/remedies/obstacle.h"

#include <algorithm>

#include "ops/rewrites/bind_parameters.h"
#include "ops/rewrites/rewrites.h"
#include "pulse/plan/pulsify.h"
#include "pulse/plan/timing.h"

namespace pl::onnx {
namespace {

void note_operand(const Value& value, Lengths& sizes, std::set<Index>& numbers) {
  constexpr Index kLongestShape = 8;
  if (!value.is_constant()) {
    for (const Length& size : value.dimensions()) sizes.push_back(size);
    const auto frame = static_cast<double>(value.size());
    if (!value.pairs) sizes.push_back(value.time ? value.time->length * frame : frame);
    return;
  }
  numbers.insert(value.shape.begin(), value.shape.end());
  if (value.element != Element::Integer || value.size() > kLongestShape) return;
  double product = 1;
  for (const Index number : value.integers()) {
    numbers.insert(number);
    if (number > 0) product *= static_cast<double>(number);
  }
  numbers.insert(as_setting(product));
}

}  // namespace

Watcher Obstacle::watcher() {
  return [this](const NodeData& seen, NamedValues& values, const Error* refusal) {
    for (const std::string& name : seen.outputs) {
      if (!name.empty() && (!values.contains(name) || !is_plain(values.at(name)))) missing.insert(name);
    }
    has_unknown_ops = has_unknown_ops || !is_supported(seen.type);
    if (!node.name.empty() || (refusal == nullptr && is_supported(seen.type))) return;
    node.name = seen.name;
    node.type = seen.type;
    if (refusal == nullptr || refusal->is_over_limit()) return;
    for (const std::string& name : seen.inputs) {
      if (!values.contains(name) || !is_plain(values.at(name))) continue;
      note_operand(values.at(name), node.sizes, node.numbers);
      if (!values.at(name).is_constant()) ++node.operands;
    }
  };
}

bool Obstacle::says(std::string_view words) const {
  return error && std::string_view(error->what()).find(words) != std::string_view::npos;
}

Attempt::Attempt(OnnxFile& file, const Variant& variant) {
  try {
    graph = file.try_out(variant, watcher());
    const auto is_empty = [&](const GraphOutput& output) { return graph[output.node].type.size() == 0; };
    if (std::any_of(graph.outputs().begin(), graph.outputs().end(), is_empty))
      throw Error("its result is empty", "use a longer window");
    // Planning can refuse too. A pulse of one frame asks for the least memory.
    pulsify(optimise(bind_parameters(prune(graph)), variant.quantize), 1);
  } catch (const Error& refusal) {
    error = refusal;
  }
}

Ratio Attempt::rate() const { return Timing(graph).ratio(graph.outputs().front().node); }

}  // namespace pl::onnx
