#include "config/onnx/inputs/expectations.h"

#include <algorithm>
#include <numeric>

#include "config/lowering/value.h"
#include "engine/limits.h"

namespace pl::onnx {
namespace {

constexpr Index kHighestRank = 8;
constexpr ExpectedAxis kSliding{.slides = true};

/// The result has the shape of the first input, but for the length of an axis that slides.
bool keeps_shape(const std::string& type) {
  static const std::set<std::string> types{"Abs",
                                           "BatchNormalization",
                                           "Cast",
                                           "Celu",
                                           "Clip",
                                           "Cos",
                                           "CumSum",
                                           "DequantizeLinear",
                                           "Dropout",
                                           "DynamicQuantizeLinear",
                                           "Elu",
                                           "Erf",
                                           "Exp",
                                           "Gelu",
                                           "GroupNormalization",
                                           "HardSigmoid",
                                           "HardSwish",
                                           "Identity",
                                           "InstanceNormalization",
                                           "LayerNormalization",
                                           "LeakyRelu",
                                           "Log",
                                           "LogSoftmax",
                                           "Mish",
                                           "Neg",
                                           "PRelu",
                                           "Pad",
                                           "QuantizeLinear",
                                           "RMSNormalization",
                                           "Reciprocal",
                                           "Relu",
                                           "Resize",
                                           "Round",
                                           "Selu",
                                           "Sigmoid",
                                           "Sign",
                                           "Sin",
                                           "Softmax",
                                           "Softplus",
                                           "Softsign",
                                           "Sqrt",
                                           "Swish",
                                           "Tanh",
                                           "Upsample"};
  return types.contains(type);
}

bool broadcasts(const std::string& type) {
  static const std::set<std::string> types{"Add", "Div", "Max", "Mean", "Min", "Mul", "Pow", "Sub", "Sum"};
  return types.contains(type);
}

bool is_recurrent_layer(const std::string& type) { return type == "LSTM" || type == "GRU" || type == "RNN"; }

/// Axes counted from the start. Empty unless all are in range and differ.
std::set<Index> axes_within(const Shape& axes, Index rank) {
  std::set<Index> counted;
  for (const Index axis : axes) {
    if (axis < -rank || axis >= rank || !counted.insert((axis + rank) % rank).second) return {};
  }
  return counted;
}

Index first_or(const Shape& numbers, Index fallback) { return numbers.empty() ? fallback : numbers.front(); }

}  // namespace

std::optional<Index> Expectation::time() const {
  const auto slides = [](const ExpectedAxis& axis) { return axis.slides; };
  if (std::count_if(axes.begin(), axes.end(), slides) != 1) return std::nullopt;
  return std::find_if(axes.begin(), axes.end(), slides) - axes.begin();
}

Expectations::Expectations(const GraphData& graph) : stored_(graph.initialisers) {
  spend_work(static_cast<double>(graph.initialisers.size() + 8 * graph.nodes.size()) * cost::kObject);
  for (const NodeData& node : graph.nodes) {
    if (node.outputs.empty()) continue;
    const auto value = node.attributes.find("value");
    if (node.type == "Constant" && value != node.attributes.end()) {
      if (const auto* tensor = std::get_if<StoredTensor>(&value->second))
        stored_.emplace(node.outputs[0], *tensor);
    } else if (node.type == "Identity" || node.type == "Cast" || node.type == "DequantizeLinear") {
      if (!node.inputs.empty() && stored_.contains(node.inputs[0]))
        stored_.emplace(node.outputs[0], stored_.at(node.inputs[0]));
    }
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->inputs.empty() || node->outputs.empty()) continue;
    visit(*node);
    note_recurrent_reads(*node);
    note_test(*node);
  }
  narrow_masks(graph);
}

const Expectation* Expectations::of(const std::string& tensor) const {
  const auto found = expected_.find(tensor);
  return found == expected_.end() ? nullptr : &found->second;
}

bool Expectations::starts_recurrence(const std::string& tensor) const {
  const auto found = starts_recurrence_.find(tensor);
  return found != starts_recurrence_.end() && found->second;
}

std::optional<Index> Expectations::tested_for(const std::string& tensor) const {
  const auto found = tested_for_.find(tensor);
  return found == tested_for_.end() ? std::nullopt : std::optional(found->second);
}

void Expectations::note_test(const NodeData& node) {
  if (node.type != "Equal" || node.inputs.size() != 2) return;
  const auto other = stored_.find(node.inputs[1]);
  if (other != stored_.end() && other->second.type() == DataType::Int64 &&
      element_count(other->second.shape()) == 1)
    tested_for_[node.inputs[0]] = as_setting(other->second.literal().tensor.at(0));
}

void Expectations::visit(const NodeData& node) {
  const Expectation* result = of(node.outputs[0]);
  if (node.type == "Split" && result == nullptr) result = of(node.outputs.back());
  if (node.type == "Gather" && stored_shape(node, 0).size() == 2 && node.inputs.size() == 2) {
    Expectation tokens{{{1}, kSliding}, Element::Integer, /*is_sure=*/false};
    if (result != nullptr && !result->axes.empty())
      tokens.axes = {result->axes.begin(), result->axes.end() - 1};
    expect(node.inputs[1], tokens);
  } else if (const std::optional<Expectation> input = of_layer(node, result)) {
    expect(node.inputs[0], *input);
  } else if (result != nullptr && broadcasts(node.type)) {
    const auto is_computed = [&](const std::string& name) { return !stored_.contains(name); };
    Expectation operand = *result;
    operand.is_sure =
        operand.is_sure && std::count_if(node.inputs.begin(), node.inputs.end(), is_computed) == 1;
    for (const std::string& name : node.inputs) expect(name, operand);
  } else if (const auto moved = result != nullptr ? before_move(node, *result) : std::nullopt) {
    for (const std::string& name :
         std::span(node.inputs).first(node.type == "Concat" ? node.inputs.size() : 1))
      expect(name, *moved);
  }
}

std::optional<Expectation> Expectations::of_layer(const NodeData& node, const Expectation* result) const {
  const std::string& type = node.type;
  const Shape weights = stored_shape(node, type.starts_with("QLinear") ? 3 : 1);
  const Index rank = std::ssize(weights);
  const auto sliding = [](Index count, std::optional<Index> channels) {
    Expectation input{{{1}, {channels}}};
    input.axes.resize(count, kSliding);
    return input;
  };
  if ((type == "Conv" || type == "ConvInteger" || type == "QLinearConv") && rank >= 3)
    return sliding(rank, weights[1] * std::clamp<Index>(first_or(setting(node, "group"), 1), 1, 1 << 20));
  if (type == "ConvTranspose" && rank >= 3) return sliding(rank, weights[0]);
  if (type == "MaxPool" || type == "AveragePool")
    return result != nullptr ? *result : sliding(2 + std::ssize(setting(node, "kernel_shape")), std::nullopt);
  if (is_recurrent_layer(type) && rank == 3) {
    if (first_or(setting(node, "layout"), 0) != 0) return Expectation{{{1}, kSliding, {weights[2]}}};
    return Expectation{{kSliding, {1}, {weights[2]}}};
  }
  if ((type == "MatMul" || type == "MatMulInteger") && rank == 2) {
    if (result == nullptr || result->axes.empty())
      return Expectation{.axes = {{1}, kSliding, {weights[0]}}, .is_sure = false};
    Expectation input = *result;
    input.axes.back() = {weights[0]};
    return input;
  }
  return std::nullopt;
}

std::optional<Expectation> Expectations::before_move(const NodeData& node, Expectation result) const {
  const std::string& type = node.type;
  std::vector<ExpectedAxis>& axes = result.axes;
  const Index rank = std::ssize(axes);
  if (keeps_shape(type)) return result;
  if (type == "Transpose") {
    const Shape order = setting(node, "perm");
    if (rank == 0 || std::ssize(order) != rank || axes_within(order, rank).empty()) return std::nullopt;
    for (Index i = 0; const ExpectedAxis& axis : std::vector(axes)) axes[(order[i++] + rank) % rank] = axis;
    return result;
  }
  const Shape named = type == "Split" || type == "Concat" ? Shape{first_or(setting(node, "axis"), 0)}
                                                          : setting(node, "axes", type == "Slice" ? 3 : 1);
  const std::set<Index> places = axes_within(named, rank + (type == "Squeeze" ? std::ssize(named) : 0));
  if (places.empty()) return std::nullopt;
  if (type == "Squeeze") {
    for (const Index place : places) axes.insert(axes.begin() + place, {1});
  } else if (type == "Unsqueeze") {
    for (auto place = places.rbegin(); place != places.rend(); ++place) axes.erase(axes.begin() + *place);
  } else if (type == "Split") {
    const Shape parts = setting(node, "split", 1);
    std::optional<Index>& size = axes[*places.begin()].size;
    if (!parts.empty() && !axes[*places.begin()].slides)
      size = std::accumulate(parts.begin(), parts.end(), Index{0});
    if (parts.empty() && size) size = checked_product(*size, std::ssize(node.outputs));
  } else if (type == "Slice" || type == "Concat") {
    const bool flips = type == "Slice" && setting(node, "steps", 4) == Shape{-1};
    for (const Index place : places) {
      if (!flips) axes[place].size.reset();
    }
  } else {
    return std::nullopt;
  }
  return result;
}

void Expectations::expect(const std::string& tensor, Expectation expectation) {
  spend_work(cost::kObject);
  if (stored_.contains(tensor) || std::ssize(expectation.axes) > kHighestRank) return;
  const auto worth = [](const Expectation& one) {
    const auto is_known = [](const ExpectedAxis& axis) { return axis.size.has_value(); };
    return std::pair(one.is_sure, std::count_if(one.axes.begin(), one.axes.end(), is_known));
  };
  const Expectation* known = of(tensor);
  if (known == nullptr || worth(*known) < worth(expectation)) expected_[tensor] = std::move(expectation);
}

/// A mask is multiplied with a signal of many channels, so its readers do not show that it has only one. The
/// Unsqueeze that made that axis does.
void Expectations::narrow_masks(const GraphData& graph) {
  std::map<std::string, Shape> new_axes;
  for (const NodeData& node : graph.nodes) {
    if (node.inputs.empty() || node.outputs.empty()) continue;
    const std::string& name = node.outputs[0];
    if (node.type == "Unsqueeze") new_axes[name] = setting(node, "axes", 1);
    if (node.type == "Cast" && new_axes.contains(node.inputs[0])) new_axes[name] = new_axes[node.inputs[0]];
    const auto found = expected_.find(name);
    if (found == expected_.end() || !new_axes.contains(name)) continue;
    std::vector<ExpectedAxis>& axes = found->second.axes;
    for (const Index place : axes_within(new_axes[name], std::ssize(axes))) axes[place] = {1};
  }
}

void Expectations::note_recurrent_reads(const NodeData& node) {
  static const std::set<std::string> moves{"Cast",  "Expand", "Gather",  "Identity",  "Reshape",
                                           "Slice", "Split",  "Squeeze", "Transpose", "Unsqueeze"};
  constexpr std::size_t kLengths = 4;
  if (node.type == "Shape") return;
  const bool moves_a_start = moves.contains(node.type) &&
                             std::all_of(node.outputs.begin(), node.outputs.end(),
                                         [&](const std::string& name) { return starts_recurrence(name); });
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const bool starts = is_recurrent_layer(node.type) ? i >= kLengths : i == 0 && moves_a_start;
    starts_recurrence_.try_emplace(node.inputs[i], true).first->second &= starts;
  }
}

Shape Expectations::stored_shape(const NodeData& node, std::size_t input) const {
  const auto found = input < node.inputs.size() ? stored_.find(node.inputs[input]) : stored_.end();
  if (found == stored_.end()) return {};
  const Shape& shape = found->second.shape();
  const auto is_usable = [](Index size) { return size > 0 && size <= INT32_MAX; };
  return std::ssize(shape) <= kHighestRank && std::all_of(shape.begin(), shape.end(), is_usable) ? shape
                                                                                                 : Shape{};
}

Shape Expectations::setting(const NodeData& node, std::string_view attribute, std::size_t input) const {
  constexpr Index kLongest = 64;
  Shape numbers;
  if (const auto found = node.attributes.find(attribute); found != node.attributes.end()) {
    const auto* given = std::get_if<Shape>(&found->second);
    if (given != nullptr && std::ssize(*given) <= kLongest) numbers = *given;
  } else if (const Shape shape = stored_shape(node, input); shape.size() == 1 && shape[0] <= kLongest) {
    const StoredTensor& stored = stored_.at(node.inputs[input]);
    if (stored.type() != DataType::Int64) return {};
    for (const double number : stored.literal().tensor.to_vector()) numbers.push_back(as_setting(number));
  }
  for (Index& number : numbers) number = std::clamp<Index>(number, INT32_MIN, INT32_MAX);
  return numbers;
}

}  // namespace pl::onnx
