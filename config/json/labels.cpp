#include "config/json/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

Index channels_of(const Node& node) {
  const auto* op = node.as<Streamable>();
  const bool is_events = op != nullptr && op->events() != EventKind::None;
  return node.type.size() / (is_events ? kEventFrameSize : 1);
}

/// Whether channel i of the result stands for channel i of the first input. Equal shapes do not show that: a
/// square `mix` turns x, y and z into something else.
bool keeps_channels(const std::string& op, const NodeRequest& request, NodeId result) {
  static const std::set<std::string> along_time = {
      "average_pool",    "crop",     "decibels", "delay",
      "difference",      "envelope", "fir",      "global_average_pool",
      "global_max_pool", "iir",      "max_pool", "pad",
      "peaks",           "resample", "segments"};
  const Node& node = request.graph[result];
  if (channels_of(node) != request.graph[request.inputs.front()].type.size()) return false;
  const bool is_elementwise =
      (node.as<Activation>() || node.as<Arithmetic>()) && node.inputs.front() == request.inputs.front();
  return is_elementwise || along_time.contains(op) || op.starts_with("moving_");
}

ChannelFacts inherit(const std::string& op, const NodeRequest& request, NodeId result,
                     const std::vector<ChannelFacts>& inputs) {
  if (inputs.empty()) return {};
  const ChannelFacts& first = inputs.front();
  if (keeps_channels(op, request, result)) return first;
  if (op == "magnitude") return {.bin_width = first.bin_width};
  if (op == "stft") {
    const std::optional<double> rate = request.timing().rate(request.inputs.front());
    if (rate) return {.bin_width = *rate / static_cast<double>(request.get<Index>("size"))};
  }
  ChannelFacts facts;
  if (request.graph[result].type.shape.size() != 1) return facts;
  if (op == "select" && !first.labels.empty()) {
    for (const Index channel : request.get<Shape>("channels"))
      facts.labels.push_back(first.labels[channel < 0 ? channel + std::ssize(first.labels) : channel]);
  } else if (op == "concat") {
    for (const ChannelFacts& input : inputs)
      facts.labels.insert(facts.labels.end(), input.labels.begin(), input.labels.end());
  }
  // Some inputs of a `concat` may have had no names, or the same ones.
  const std::set<std::string> distinct(facts.labels.begin(), facts.labels.end());
  return std::ssize(distinct) == request.graph[result].type.size() ? facts : ChannelFacts{};
}

}  // namespace

std::vector<std::string> read_labels(const Json& value) {
  std::vector<std::string> labels = read_each(value, as_text);
  if (labels.empty()) throw wrong_value(value, "at least one name");
  std::set<std::string> seen;
  for (const std::string& label : labels) {
    std::string lower;
    for (const unsigned char letter : label) lower += static_cast<char>(std::tolower(letter));
    if (!label.empty() && seen.insert(lower).second) continue;
    throw Error(label.empty() ? "a name is empty" : fmt::format("'{}' is there twice", label),
                "give each channel a name that differs by more than letter case");
  }
  return labels;
}

ChannelFacts follow_channels(const Json& node, const NodeRequest& request, NodeId result,
                             const std::vector<ChannelFacts>& inputs) {
  ChannelFacts facts = inherit(as_text(node["op"]), request, result, inputs);
  if (!node.contains("labels") || node["labels"].is_null()) return facts;
  facts.labels = read_key(node, "labels", read_labels);
  const Index channels = channels_of(request.graph[result]);
  if (std::ssize(facts.labels) != channels) {
    throw Error(fmt::format("'labels' has {}, and its channels are {}", facts.labels.size(), channels),
                "give one name for each channel");
  }
  return facts;
}

}  // namespace pl
