#include "plugin/make/ports.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "plugin/names.h"

namespace pl::plugin {
namespace {

class Symbols {
 public:
  /// "gain", and for the next one that would be that, "gain_2".
  std::string claim(std::string_view name) {
    const std::string wanted = symbol_of(name);
    std::string symbol = wanted;
    for (int count = 2; !taken_.insert(symbol).second; ++count) symbol = fmt::format("{}_{}", wanted, count);
    return symbol;
  }

 private:
  std::set<std::string> taken_;
};

/// The first of 1, 2, 5, 10, 20, ... that is at least twice `size`, or 1 for what looks like a share of one.
double round_headroom(double size) {
  if (size == 0 || (size >= 0.05 && size < 1)) return 1;
  const double decade = std::pow(10, std::floor(std::log10(2 * size)));
  for (const double digit : {1, 2, 5}) {
    if (digit * decade >= 2 * size) return digit * decade;
  }
  return 10 * decade;
}

/// A host needs both ends to draw a knob. As on the dashboard, 12 gets 0 to 50, and -3 gets -10 to 10.
GraphParameter with_finite_range(GraphParameter parameter) {
  const double most = round_headroom(std::abs(parameter.value));
  const bool reaches_below_zero = parameter.value < 0 || parameter.max <= 0;
  if (std::isinf(parameter.min)) parameter.min = reaches_below_zero ? -most : 0;
  if (std::isinf(parameter.max)) parameter.max = most;
  return parameter;
}

std::vector<std::string> labels_of(const std::string& signal,
                                   const std::map<std::string, ChannelFacts>& facts) {
  const auto found = facts.find(signal);
  return found == facts.end() ? std::vector<std::string>() : found->second.labels;
}

/// A mono port has its signal's name. Other channels add their label, or their number from 1.
std::vector<std::string> channel_names(const std::string& signal, Index channels,
                                       const std::vector<std::string>& labels) {
  if (channels == 1) return {signal};
  std::vector<std::string> names;
  for (Index i = 0; i < channels; ++i)
    names.push_back(signal + " " + (std::ssize(labels) == channels ? labels[i] : std::to_string(i + 1)));
  return names;
}

}  // namespace

PluginPorts name_ports(const SoundGraph& sound, Index copies) {
  const Graph& graph = sound.graph;
  PluginPorts ports;
  Symbols symbols;
  // Users type the controls' symbols, so those choose first, and of those the names that need no change.
  for (const GraphParameter& parameter : graph.parameters()) {
    const bool is_symbol = symbol_of(parameter.name) == parameter.name;
    ports.controls.push_back({is_symbol ? symbols.claim(parameter.name) : "", with_finite_range(parameter)});
  }
  for (ControlPort& control : ports.controls) {
    if (control.symbol.empty()) control.symbol = symbols.claim(control.parameter.name);
  }
  ports.latency_symbol = symbols.claim("latency");
  for (Index copy = 1; copy <= copies; ++copy) {
    const auto channels_of = [&](const auto& signal, const auto& facts) {
      const std::string name = copies == 1 ? signal.name : fmt::format("{} {}", signal.name, copy);
      return channel_names(name, graph[signal.node].type.size(), labels_of(signal.name, facts));
    };
    for (const GraphInput& input : graph.inputs()) {
      const bool is_side_chain = input.node != graph.inputs().front().node;
      for (const std::string& name : channels_of(input, sound.facts.inputs))
        ports.inputs.push_back({symbols.claim(name), name, is_side_chain});
    }
    for (const GraphOutput& output : graph.outputs()) {
      for (const std::string& name : channels_of(output, sound.facts.outputs))
        ports.outputs.push_back({symbols.claim(name), name});
    }
  }
  return ports;
}

std::string format_control_value(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const std::string text = fmt::to_string(static_cast<float>(std::clamp(value, -kLargest, kLargest)));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace pl::plugin
