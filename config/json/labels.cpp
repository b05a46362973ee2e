#include "config/json/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/text.h"
#include "engine/limits.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

Index channels_of(const Node& node) { return node.type.size() / (gives_events(node) ? kEventFrameSize : 1); }

/// Whether channel i of the result stands for channel i of the first input. Equal shapes do not show that: a
/// square `mix` turns x, y and z into something else.
bool keeps_channels(const std::string& op, const NodeRequest& request, NodeId result) {
  static const std::set<std::string> along_time = {
      "average_pool",    "crop",      "decibels", "delay",
      "difference",      "envelope",  "fir",      "global_average_pool",
      "global_max_pool", "iir",       "max_pool", "pad",
      "peaks",           "resample",  "segments", "compressor",
      "equalizer",       "integrate", "softmax",  "weighting"};
  const Node& node = request.graph[result];
  if (channels_of(node) != request.graph[request.inputs.front()].type.size()) return false;
  const bool is_elementwise =
      (node.as<Activation>() || node.as<Arithmetic>()) && node.inputs.front() == request.inputs.front();
  return is_elementwise || along_time.contains(op) || op.starts_with("moving_");
}

/// "alpha" for one spectrum, and "O1 alpha" for each of several.
std::vector<std::string> band_labels(const NodeRequest& request, const ChannelFacts& spectra) {
  if (!request.has("bands.names")) return {};
  const auto& bands = request.get<std::vector<std::string>>("bands.names");
  const Index rows = element_count(request.input_shape()) / request.input_shape().back();
  if (rows == 1) return bands;
  std::vector<std::string> labels;
  for (Index row = 0; row < rows; ++row) {
    const std::string name = std::ssize(spectra.rows) == rows ? spectra.rows[row] : std::to_string(row);
    for (const std::string& band : bands) {
      spend_memory(static_cast<double>(sizeof(std::string) + name.size() + band.size()));
      labels.push_back(fmt::format("{} {}", name, band));
    }
  }
  return labels;
}

}  // namespace

std::vector<std::string> read_labels(const Json& value) {
  std::vector<std::string> labels = read_each(value, as_text);
  if (labels.empty()) throw wrong_value(value, "at least one name");
  std::set<std::string> seen;
  for (const std::string& label : labels) {
    if (!label.empty() && seen.insert(lower_case(label)).second) continue;
    throw Error(label.empty() ? "a name is empty" : fmt::format("'{}' is there twice", label),
                "give each channel a name that differs by more than letter case");
  }
  return labels;
}

std::optional<Shape> order_of_labels(const std::vector<std::string>& wanted,
                                     const std::vector<std::string>& labels) {
  std::map<std::string, Index> positions;
  for (Index i = 0; i < std::ssize(labels); ++i) positions[lower_case(labels[i])] = i;
  Shape order;
  for (const std::string& label : wanted) {
    const auto found = positions.find(lower_case(label));
    if (found == positions.end()) return std::nullopt;
    order.push_back(found->second);
  }
  return order;
}

ChannelFacts follow_channels(const std::string& op, const NodeRequest& request, NodeId result,
                             const std::vector<ChannelFacts>& inputs) {
  if (inputs.empty()) return {};
  const ChannelFacts& first = inputs.front();
  if (op == "interval") return {first.labels};
  // Any other op reads an event's four numbers as four channels, which one label does not name.
  if (gives_events(request.graph[request.inputs.front()])) return {};
  if (keeps_channels(op, request, result)) return first;
  if (op == "magnitude" && !first.bin_width) return {first.rows};
  if (op == "magnitude") return {.bin_width = first.bin_width, .rows = first.rows};
  if (op == "analytic") return {.rows = first.labels};
  if (op == "band_power") return {band_labels(request, first)};
  if (op == "greater" || op == "where") {
    // The signal is not the first operand of these.
    const Shape& shape = request.graph[result].type.shape;
    return shape == request.input_shape() ? first : ChannelFacts{};
  }
  if (op == "stft" || op == "welch") {
    const std::optional<double> rate = request.timing().rate(request.inputs.front());
    if (rate)
      return {.bin_width = *rate / static_cast<double>(request.get<Index>("size")), .rows = first.labels};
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

void apply_labels(const Json& node, const Node& result, ChannelFacts& facts) {
  if (!node.contains("labels") || node["labels"].is_null()) return;
  facts.labels = read_key(node, "labels", read_labels);
  const Index channels = channels_of(result);
  if (std::ssize(facts.labels) != channels) {
    throw Error(fmt::format("'labels' has {}, and its channels are {}", facts.labels.size(), channels),
                "give one name for each channel");
  }
}

}  // namespace pl
