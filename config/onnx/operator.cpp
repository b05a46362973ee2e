#include "config/onnx/operator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pl::onnx {

const Value& Operands::operator[](std::size_t input) const {
  if (!has(input)) require(false, fmt::format("its input {} is missing", input));
  return *inputs[input];
}

std::vector<Value> Operands::all() const {
  std::vector<Value> values{(*this)[0]};
  for (std::size_t i = 1; i < inputs.size(); ++i) values.push_back((*this)[i]);
  return values;
}

Index Operands::integer(std::string_view name, std::optional<Index> fallback) const {
  const auto* values = attribute<Shape>(name);
  if (values != nullptr && !values->empty()) return as_setting(static_cast<double>(values->front()));
  require(fallback.has_value(), fmt::format("its attribute '{}' is missing", name));
  return *fallback;
}

double Operands::number(std::string_view name, double fallback) const {
  const auto* values = attribute<std::vector<double>>(name);
  return values != nullptr && !values->empty() ? values->front() : fallback;
}

std::string Operands::text(std::string_view name, std::string fallback) const {
  const auto* values = attribute<std::vector<std::string>>(name);
  if (values != nullptr && !values->empty()) fallback = values->front();
  return fallback;
}

Shape Operands::integers(std::string_view name, Shape fallback) const {
  const auto* values = attribute<Shape>(name);
  if (values != nullptr && !values->empty()) fallback = *values;
  for (Index& value : fallback) value = as_setting(static_cast<double>(value));
  return fallback;
}

std::optional<Shape> Operands::integers_or_input(std::string_view name, std::size_t input) const {
  if (attribute<Shape>(name) != nullptr) return integers(name);
  return has(input) ? std::optional((*this)[input].integers()) : std::nullopt;
}

Value Operands::import_as(const std::string& type, std::vector<std::optional<Value>> operands,
                          decltype(NodeData::attributes) attributes) const {
  const NodeData other{
      .name = node.name, .type = type, .outputs = {node.name}, .attributes = std::move(attributes)};
  return operator_table().at(type).import({builder, other, opset, std::move(operands)}).front();
}

const OperatorTable& operator_table() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto add :
         {add_attention, add_col2im, add_compounds, add_convolutions, add_elementwise, add_generators,
          add_indexing, add_normalisations, add_products, add_random, add_recurrent, add_reductions,
          add_resize, add_sequences, add_shapes, add_spectra, add_quantised}) {
      add(all);
    }
    return all;
  }();
  return table;
}

bool accepts_pairs(std::string_view type) {
  static const std::set<std::string_view> known{
      "Attention", "Concat",  "Einsum",    "Expand",    "EyeLike",   "Gather",  "GatherElements",
      "MatMul",    "Pad",     "ReduceMax", "ReduceMin", "ReduceSum", "Reshape", "Shape",
      "Slice",     "Softmax", "Squeeze",   "Tile",      "Transpose", "Trilu",   "Unsqueeze"};
  const auto op = operator_table().find(type);
  return known.contains(type) || (op != operator_table().end() && op->second.along_time == kFramewise);
}

std::string describe_operators() {
  std::map<std::string_view, std::vector<std::string_view>> by_rule;
  std::map<std::string_view, std::vector<std::string_view>> of_other_domains;
  for (const auto& [name, op] : operator_table())
    (name.find('.') == std::string::npos ? by_rule : of_other_domains)[op.along_time].push_back(name);
  by_rule["a condition that is known while loading picks one branch; any other runs both"].push_back("If");
  by_rule["recurrent, with a step for each frame; backwards needs a window"] = {"Loop", "Scan"};
  std::map<std::string, std::string_view> rows;
  for (const auto& [rule, names] : by_rule) rows[fmt::to_string(fmt::join(names, ", "))] = rule;
  for (const auto& [rule, names] : of_other_domains) rows[fmt::to_string(fmt::join(names, ", "))] = rule;
  std::string text = "| Ops | Along time |\n|---|---|\n";
  for (const auto& [names, rule] : rows) text += fmt::format("| {} | {} |\n", names, rule);
  return text;
}

}  // namespace pl::onnx
