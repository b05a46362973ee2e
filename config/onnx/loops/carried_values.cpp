#include "config/onnx/loops/carried_values.h"

#include <algorithm>

namespace pl::onnx {
namespace {

class RoleFinder {
 public:
  explicit RoleFinder(const LoopNode& loop) : loop_(loop) {
    for (const NodeData& node : loop.body.graph.nodes) {
      spend_work(cost::kObject);
      if (!node.outputs.empty()) makers_[node.outputs.front()] = &node;
    }
    for (const LoopNode::Carried& carried : loop.carried) {
      if (source_of(carried.output) == carried.input) unchanged_[carried.input] = carried.initial;
    }
  }

  CarriedRole role_of(const LoopNode::Carried& carried) const {
    using Kind = CarriedRole::Kind;
    if (unchanged_.contains(carried.input)) return {Kind::Unchanged};
    if (const std::optional<double> increment = increment_of(carried)) return {Kind::Counter, *increment};
    const NodeData* node = maker_of(source_of(carried.output));
    if (node == nullptr || node->inputs.empty() || source_of(node->inputs[0]) != carried.input) return {};
    const std::size_t inputs = node->inputs.size() - std::count(node->inputs.begin(), node->inputs.end(), "");
    if (node->type == "SequenceInsert" && inputs == 2) return {Kind::Appended, 0, node};
    if (node->type == "Concat" && inputs == 2) return {Kind::Joined, 0, node};
    // Along time, a tensor of fixed size that is written in place is a state like any other.
    const bool has_rows = carried.initial.time || loop_.most_steps.constant();
    if (node->type == "ScatterND" && inputs == 3 && has_rows &&
        Operands{loop_.in.builder, *node}.text("reduction", "none") == "none")
      return {Kind::Written, 0, node};
    return {};
  }

 private:
  const NodeData* maker_of(const std::string& name) const {
    const auto found = makers_.find(name);
    return found == makers_.end() ? nullptr : found->second;
  }

  /// The value before any Identity, and if asked before any cast to an integer.
  std::string source_of(std::string name, bool through_casts = false) const {
    for (const NodeData* node = maker_of(name); node != nullptr && node->inputs.size() == 1;
         node = maker_of(name)) {
      spend_work(cost::kObject);
      const bool is_cast = through_casts && node->type == "Cast" &&
                           element_of(Operands{loop_.in.builder, *node}.integer("to")) == Element::Integer;
      if (node->type != "Identity" && !is_cast) break;
      name = node->inputs[0];
    }
    return name;
  }

  /// The value of one of the body's integers, if it is the same in every step and known while loading.
  std::optional<double> constant_of(const std::string& name, Index most_rank) const {
    const std::set<std::string> needed = loop_.body.inputs_needed({name});
    const auto varies = [&](const InputData& input) {
      return needed.contains(input.name) && !unchanged_.contains(input.name);
    };
    if (std::any_of(loop_.body.graph.inputs.begin(), loop_.body.graph.inputs.end(), varies))
      return std::nullopt;
    const Value value = loop_.body.import(unchanged_, {name}).front();
    if (!value.is_constant() || value.sequence || value.size() != 1 || value.rank() > most_rank)
      return std::nullopt;
    return value.number();
  }

  std::optional<double> increment_of(const LoopNode::Carried& carried) const {
    const Value& initial = carried.initial;
    const bool is_known = initial.is_constant() || initial.is_symbolic();
    if (!is_known || initial.element != Element::Integer || initial.size() != 1) return std::nullopt;
    const NodeData* node = maker_of(source_of(carried.output, true));
    if (node == nullptr || node->inputs.size() != 2 || (node->type != "Add" && node->type != "Sub"))
      return std::nullopt;
    const bool is_first = source_of(node->inputs[0], true) == carried.input;
    if (!is_first && (node->type == "Sub" || source_of(node->inputs[1], true) != carried.input))
      return std::nullopt;
    const std::optional<double> other = constant_of(node->inputs[is_first ? 1 : 0], initial.rank());
    return other && node->type == "Sub" ? -*other : other;
  }

  const LoopNode& loop_;
  std::map<std::string, const NodeData*> makers_;
  NamedValues unchanged_;
};

}  // namespace

std::vector<CarriedRole> find_carried_roles(const LoopNode& loop) {
  const RoleFinder finder(loop);
  std::vector<CarriedRole> roles;
  for (const LoopNode::Carried& carried : loop.carried) roles.push_back(finder.role_of(carried));
  return roles;
}

}  // namespace pl::onnx
