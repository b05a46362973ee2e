#include "config/onnx/importer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <functional>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/onnx/operator.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl::onnx {
namespace {

/// Which nodes `outputs` depend on. `names` gets every value that those read.
std::vector<bool> find_live(const GraphData& graph, const std::vector<std::string>& outputs,
                            std::set<std::string>& names) {
  names.insert(outputs.begin(), outputs.end());
  std::vector<bool> live(graph.nodes.size());
  for (Index i = std::ssize(graph.nodes) - 1; i >= 0; --i) {
    const NodeData& node = graph.nodes[i];
    live[i] = std::any_of(node.outputs.begin(), node.outputs.end(),
                          [&](auto& name) { return !name.empty() && names.contains(name); });
    if (!live[i]) continue;
    names.insert(node.inputs.begin(), node.inputs.end());
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* branch = std::get_if<std::shared_ptr<GraphData>>(&attribute))
        find_live(**branch, (*branch)->outputs, names);
    }
  }
  return live;
}

/// A value with two time axes is accepted in the hope that attention will use it up. No frame could hold it.
void refuse_pairs_as_output(const GraphData& graph, const std::string& output) {
  for (const NodeData& node : graph.nodes) {
    if (std::count(node.outputs.begin(), node.outputs.end(), output) > 0)
      at_place(fmt::format("node '{}' ({})", node.name, node.type), refuse_pairs);
  }
}

class Importer {
 public:
  Importer(Builder& builder, Index opset, const Weights& weights, NamedValues inputs)
      : builder_(builder), opset_(opset), weights_(weights), values_(std::move(inputs)) {}

  /// A value that a refusal stands in the way of is absent.
  std::vector<std::optional<Value>> import(const GraphData& graph, const std::vector<std::string>& outputs) {
    std::set<std::string> needed;
    const std::vector<bool> live = find_live(graph, outputs, needed);
    for (const auto& [name, stored] : graph.initialisers) {
      if (!needed.contains(name)) continue;
      const Literal literal =
          at_place(fmt::format("weights '{}'", name), std::bind_front(&StoredTensor::literal, &stored));
      values_.insert_or_assign(name, builder_.constant(literal.tensor, literal.element));
      weights_.note(name, values_.at(name));
    }
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!live[i]) continue;
      NodeData node = graph.nodes[i];
      for (std::string& output : node.outputs) {
        if (!needed.contains(output)) output.clear();
      }
      try {
        at_place(fmt::format("node '{}' ({})", node.name, node.type), [&] { import_node(node); });
      } catch (const Error&) {
        if (!refusal_) refusal_ = std::current_exception();
      }
    }
    std::vector<std::optional<Value>> results;
    for (const std::string& name : outputs) results.push_back(find(name));
    return results;
  }

  void throw_if_refused() const {
    if (!unsupported_.empty()) {
      std::vector<std::string> list;
      for (const auto& [type, nodes] : unsupported_) {
        list.push_back(fmt::format("{} (node '{}'{})", type, nodes.front(),
                                   nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : ""));
      }
      throw Error(fmt::format("the model uses {} not supported: {}",
                              list.size() == 1 ? "an op that is" : "ops that are", fmt::join(list, ", ")),
                  "export it without them, or ask only for outputs that do not need them");
    }
    if (refusal_) std::rethrow_exception(refusal_);
  }

 private:
  std::optional<Value> find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found != values_.end()) {
      spend_work(cost::kObject);
      return found->second;
    }
    if (!refusal_ && unsupported_.empty())
      require(false, fmt::format("no earlier node makes the value '{}'", name));
    return std::nullopt;
  }

  void import_node(const NodeData& node) {
    const auto op = operator_table().find(node.type);
    if (op == operator_table().end() && node.type != "If")
      return unsupported_[node.type].push_back(node.name);
    Operands operands{builder_, node, opset_};
    bool blocked = false;
    for (const std::string& name : node.inputs) {
      operands.inputs.push_back(name.empty() ? std::nullopt : find(name));
      blocked = blocked || (!name.empty() && !operands.inputs.back());
    }
    if (node.type == "If") return import_if(operands);
    if (blocked) return;
    const auto has_pairs = [](const std::optional<Value>& input) { return input && input->pairs; };
    if (std::any_of(operands.inputs.begin(), operands.inputs.end(), has_pairs) && !accepts_pairs(node.type))
      refuse_pairs();

    builder_.begin(node.name, node.type);
    const Results results = op->second.import(operands);
    builder_.end(results.front());
    if (node.type == "Constant") weights_.note(node.outputs.front(), results.front());
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!operands.wants(i)) continue;
      if (i >= results.size())
        throw Error(fmt::format("its output {} is not supported", i), "export the model without it");
      values_.insert_or_assign(node.outputs[i], results[i]);
    }
  }

  void import_if(const Operands& operands) {
    const NodeData& node = operands.node;
    const auto import_branch = [&](std::string_view name) {
      const auto* branch = operands.attribute<std::shared_ptr<GraphData>>(name);
      require(branch != nullptr && (*branch)->outputs.size() == node.outputs.size(),
              "a branch is missing or has the wrong outputs");
      std::vector<std::string> outputs;
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (operands.wants(i)) outputs.push_back((*branch)->outputs[i]);
      }
      return import(**branch, outputs);
    };
    const bool is_known = operands.has(0) && operands[0].is_constant();
    const auto import_where = [&](bool is_taken_if, std::string_view name) {
      const std::optional<Value> outer = builder_.condition;
      if (operands.has(0)) {
        builder_.begin(node.name, node.type);
        const Value condition = reshape_frames(operands[0], {}, {});
        const Value taken = is_taken_if ? condition : logical_not(condition);
        builder_.condition = outer ? taken * *outer : taken;
      }
      std::vector<std::optional<Value>> values = import_branch(name);
      builder_.condition = outer;
      return values;
    };
    std::vector<std::optional<Value>> results =
        !is_known ? import_where(true, "then_branch")
                  : import_branch(operands[0].number() != 0 ? "then_branch" : "else_branch");
    if (!is_known) {
      const std::vector<std::optional<Value>> others = import_where(false, "else_branch");
      builder_.begin(node.name, node.type);
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (!operands.has(0) || !results[i] || !others[i]) return;
        if (results[i]->dimensions() != others[i]->dimensions()) {
          throw Error("its condition depends on the signal, and its branches give different shapes",
                      "export only one branch");
        }
        results[i] = where(reshape_frames(operands[0], {}, {}), *results[i], *others[i]);
      }
    }
    for (auto result = results.begin(); const std::string& name : node.outputs) {
      if (name.empty()) continue;
      if (*result) values_.insert_or_assign(name, **result);
      ++result;
    }
  }

  Builder& builder_;
  Index opset_;
  const Weights& weights_;
  NamedValues values_;
  std::exception_ptr refusal_;
  std::map<std::string, std::vector<std::string>> unsupported_;
};

}  // namespace

std::set<std::string> inputs_needed(const GraphData& graph, const std::vector<std::string>& outputs) {
  std::set<std::string> names;
  find_live(graph, outputs, names);
  return names;
}

std::vector<Value> import_graph(Builder& builder, const ModelData& model, const Weights& weights,
                                NamedValues inputs, const std::vector<std::string>& outputs) {
  // Before opset 7, broadcasting and many attributes meant something else, and so may they again.
  constexpr Index kOldestOpset = 7;
  constexpr Index kNewestOpset = 29;
  if (model.opset < kOldestOpset || model.opset > kNewestOpset) {
    throw Error(fmt::format("the model uses opset {}, and only {} to {} are known", model.opset, kOldestOpset,
                            kNewestOpset),
                "export it for opset 21, or convert it with onnx.version_converter");
  }
  Importer importer(builder, model.opset, weights, std::move(inputs));
  const std::vector<std::optional<Value>> results = importer.import(model.graph, outputs);
  importer.throw_if_refused();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (results[i]->pairs) refuse_pairs_as_output(model.graph, outputs[i]);
  }
  std::vector<Value> values;
  for (const std::optional<Value>& result : results) values.push_back(*result);
  return values;
}

}  // namespace pl::onnx
