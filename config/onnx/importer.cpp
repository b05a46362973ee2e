#include "config/onnx/importer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <functional>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/statistics/pending.h"
#include "config/onnx/loops/loop.h"
#include "config/onnx/pending_ops.h"
#include "config/onnx/short_clips.h"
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

bool has_body(const NodeData& node) { return node.type == "Loop" || node.type == "Scan"; }

const GraphData& body_of(const Operands& in) {
  const auto* body = in.attribute<std::shared_ptr<GraphData>>("body");
  require(body != nullptr, "it has no body");
  return **body;
}

/// A graph that is imported once is bounded by the file's size, but a body may be imported any number of
/// times, and need not add a node. So each time is charged, by all that the importer copies or looks up.
double price_of(const GraphData& graph) {
  const auto of_name = [](const std::string& name) {
    return cost::kObject + static_cast<double>(name.size());
  };
  double price = 16 * cost::kObject;
  for (const auto& [name, stored] : graph.initialisers) price += of_name(name);
  for (const InputData& input : graph.inputs) price += of_name(input.name);
  for (const std::string& name : graph.outputs) price += of_name(name);
  for (const NodeData& node : graph.nodes) {
    price += 16 * cost::kObject + of_name(node.name) + of_name(node.type);
    for (const auto* names : {&node.inputs, &node.outputs}) {
      for (const std::string& name : *names) price += of_name(name);
    }
    for (const auto& [name, attribute] : node.attributes) {
      price += of_name(name);
      if (const auto* inner = std::get_if<std::shared_ptr<GraphData>>(&attribute)) price += price_of(**inner);
      if (const auto* integers = std::get_if<Shape>(&attribute))
        price += static_cast<double>(integers->size());
      if (const auto* numbers = std::get_if<std::vector<double>>(&attribute))
        price += static_cast<double>(numbers->size());
      if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute)) {
        for (const std::string& text : *texts) price += of_name(text);
      }
    }
  }
  return price;
}

/// Imports a node with inputs that are all there, and of kinds that it knows.
Results import_checked(Operands& in, const NodeHook& hook, const NodeImport& import) {
  const auto op = operator_table().find(in.node.type);
  const bool takes_sequences = has_body(in.node)
                                   ? in.node.type == "Loop"
                                   : op->first == "Identity" || op->second.along_time == kSequence;
  for (const std::optional<Value>& input : in.inputs) {
    if (!input) continue;
    if (input->pending) std::rethrow_exception(input->pending->refusal);
    if (input->pairs && !accepts_pairs(in.node.type)) refuse_pairs();
    require(!input->sequence || takes_sequences, "it is given a sequence where a tensor belongs");
  }
  return hook ? hook(in, import) : import(in);
}

Value import_choice(const Operands& in, const NodeHook& hook, const Value& condition, const Value& if_true,
                    const Value& if_false) {
  const NodeData node{.name = in.node.name, .type = "Where"};
  Operands operands{in.builder, node, in.opset, {condition, if_true, if_false}};
  return import_checked(operands, hook, operator_table().at(node.type).import).front();
}

class Importer {
 public:
  Importer(Builder& builder, Index opset, const Weights& weights, NamedValues inputs, NodeHook hook = {},
           Watcher watch = {})
      : builder_(builder),
        opset_(opset),
        weights_(weights),
        values_(std::move(inputs)),
        hook_(std::move(hook)),
        watch_(std::move(watch)) {}

  std::vector<Value> run(const GraphData& graph, const std::vector<std::string>& outputs) && {
    const std::vector<std::optional<Value>> results = import(graph, outputs);
    throw_if_refused();
    std::vector<Value> values;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (results[i]->pending) std::rethrow_exception(results[i]->pending->refusal);
      if (results[i]->pairs) refuse_pairs_as_output(graph, outputs[i]);
      values.push_back(*results[i]);
    }
    return values;
  }

 private:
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
      std::optional<Error> refusal;
      try {
        at_place(fmt::format("node '{}' ({})", node.name, node.type), [&] { import_node(node); });
      } catch (const Error& error) {
        refusal = error;
        recover(node, std::current_exception());
      }
      if (watch_) watch_(node, values_, refusal ? &*refusal : nullptr);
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
                  "export it without them");
    }
    if (refusal_) std::rethrow_exception(refusal_);
  }

  /// A refused node may still have a result that is pending, or that takes a pending value out again.
  void recover(const NodeData& node, std::exception_ptr refusal) {
    Operands operands{builder_, node, opset_};
    bool can_try =
        !hook_ && operator_table().contains(node.type) && operands.wants(0) && node.outputs.size() == 1;
    for (auto name = node.inputs.rbegin(); name != node.inputs.rend(); ++name) {
      const auto found = values_.find(*name);
      const bool is_there = !name->empty() && found != values_.end();
      operands.inputs.push_back(is_there ? std::optional(found->second) : std::nullopt);
      can_try = can_try && (is_there || name->empty());
      if (is_there && found->second.pending) refusal = found->second.pending->refusal;
    }
    std::reverse(operands.inputs.begin(), operands.inputs.end());
    if (can_try) use_any_clip_values(operands);
    if (const std::optional<Value> result = can_try ? import_pending(operands, refusal) : std::nullopt) {
      builder_.end(*result);
      values_.insert_or_assign(node.outputs.front(), *result);
    } else if (!refusal_) {
      refusal_ = refusal;
    }
  }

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
    if (!is_supported(node.type)) return unsupported_[node.type].push_back(node.name);
    Operands operands{builder_, node, opset_};
    bool blocked = false;
    for (const std::string& name : node.inputs) {
      operands.inputs.push_back(name.empty() ? std::nullopt : find(name));
      blocked = blocked || (!name.empty() && !operands.inputs.back());
    }
    if (node.type == "If") return import_if(operands);
    if (blocked) return;
    std::optional<Body> body;
    if (has_body(node)) {
      body.emplace(operands, weights_, hook_);
      const std::set<std::string> needed = body->inputs_needed(body->graph.outputs);
      for (const std::string& name : body->graph.captures) {
        if (!needed.contains(name)) continue;
        const std::optional<Value> value = find(name);
        if (!value) return;
        body->captured[name] = *value;
      }
    }
    const auto import_with_body = [&](const Operands& in) {
      return node.type == "Loop" ? import_loop(in, *body) : import_scan(in, *body);
    };

    builder_.begin(node.name, node.type);
    if (!hook_) use_any_clip_values(operands);
    Results results = import_checked(operands, hook_, body ? import_with_body : op->second.import);
    builder_.end(results.front());
    if (!body) {
      // A result may have begun as a copy of an operand.
      for (Value& result : results) result.for_any_clip = nullptr;
      if (!hook_) results.front().for_any_clip = import_for_any_clip(operands, results.front());
    }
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
    if (operands.has(0) && operands[0].pending) std::rethrow_exception(operands[0].pending->refusal);
    require(!operands.has(0) || !operands[0].sequence, "its condition is a sequence");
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
        results[i] =
            import_choice(operands, hook_, reshape_frames(operands[0], {}, {}), *results[i], *others[i]);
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
  NodeHook hook_;
  Watcher watch_;
  std::exception_ptr refusal_;
  std::map<std::string, std::vector<std::string>> unsupported_;
};

}  // namespace

bool is_supported(const std::string& type) {
  return operator_table().contains(type) || type == "If" || has_body({.type = type});
}

bool is_plain(const Value& value) { return !value.pending && !value.sequence; }

std::set<std::string> inputs_needed(const GraphData& graph, const std::vector<std::string>& outputs) {
  std::set<std::string> names;
  find_live(graph, outputs, names);
  return names;
}

std::vector<Value> import_graph(Builder& builder, const ModelData& model, const Weights& weights,
                                NamedValues inputs, const std::vector<std::string>& outputs,
                                const Watcher& watch) {
  // Before opset 7, broadcasting and many attributes meant something else, and so may they again.
  constexpr Index kOldestOpset = 7;
  constexpr Index kNewestOpset = 29;
  if (model.opset < kOldestOpset || model.opset > kNewestOpset) {
    throw Error(fmt::format("the model uses opset {}, and only {} to {} are known", model.opset, kOldestOpset,
                            kNewestOpset),
                "export it for opset 21, or convert it with onnx.version_converter");
  }
  std::vector<Value> values =
      Importer(builder, model.opset, weights, std::move(inputs), {}, watch).run(model.graph, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (values[i].sequence)
      throw Error(fmt::format("output '{}'", outputs[i]), "it is a sequence",
                  "stack its items into one tensor in the model");
  }
  return values;
}

Body::Body(const Operands& in, const Weights& weights, NodeHook hook)
    : graph(body_of(in)), in_(in), weights_(weights), hook_(std::move(hook)), price_(price_of(graph)) {}

std::vector<Value> Body::import(NamedValues inputs, const std::vector<std::string>& outputs,
                                const NodeHook& hook) const {
  spend_work(price_);
  inputs.insert(captured.begin(), captured.end());
  return Importer(in_.builder, in_.opset, weights_, std::move(inputs), hook ? hook : hook_)
      .run(graph, outputs);
}

std::set<std::string> Body::inputs_needed(const std::vector<std::string>& outputs) const {
  spend_work(price_);
  return onnx::inputs_needed(graph, outputs);
}

Value Body::select(const Value& condition, const Value& if_true, const Value& if_false) const {
  return import_choice(in_, hook_, condition, if_true, if_false);
}

}  // namespace pl::onnx
