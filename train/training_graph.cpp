#include "train/training_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/gradient.h"
#include "ops/math/cast.h"
#include "ops/shape/rearrange.h"
#include "ops/time/parameter.h"

namespace pl {
namespace {

bool has_gradient(const Node& node) {
  return node.as<Differentiable>() != nullptr && !streamable(node).time_rule().recurrent;
}

Tensor plus(const Tensor& tensor, double term) {
  Tensor sum = tensor.copy();
  for (Index i = 0; i < sum.size(); ++i) sum.set(i, sum.at(i) + term);
  return sum;
}

}  // namespace

class TrainingGraph::Opener {
 public:
  static Opened open(const Graph& written, const WeightTrace& trace, std::span<const NodeId> trained) {
    Opener opener;
    std::vector<NodeId> moved(written.size());
    const auto move_all = [&](std::vector<NodeId> nodes) {
      for (NodeId& node : nodes) node = moved[node];
      return nodes;
    };
    for (const GraphInput& input : written.inputs())
      moved[input.node] =
          opener.note(opener.graph().add_input(input.name, written[input.node].type, input.rate));

    // An op's weights may be copies of a constant that was added after it.
    std::vector<NodeId> order(written.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(), [&](NodeId id) { return !written[id].op; });
    for (const NodeId id : order) {
      const Node& node = written[id];
      const auto folding = trace.foldings.find(id);
      Copies copies = trace.copies.contains(id) ? trace.copies.at(id) : Copies{};
      for (auto& [slot, copy] : copies) copy.constant = moved[copy.constant];
      std::erase_if(copies, [&](const auto& entry) { return !opener.open_.varies[entry.second.constant]; });
      if (folding != trace.foldings.end() &&
          (!copies.empty() || opener.any_varies(move_all(folding->second.inputs)))) {
        moved[id] = opener.add_op(
            {node.name, folding->second.op, move_all(folding->second.inputs), node.type}, copies);
      } else if (node.constant) {
        moved[id] = opener.add_constant(node.name, *node.constant);
      } else if (const auto* live = node.as<Parameter>()) {
        moved[id] =
            opener.add_constant(node.name, Tensor::filled({}, written.parameters()[live->index()].value));
      } else if (node.op) {
        moved[id] = opener.add_op({node.name, node.op, move_all(node.inputs), node.type}, copies);
      }
      if (std::find(trained.begin(), trained.end(), id) != trained.end())
        opener.open_.varies[moved[id]] = true;
    }
    opener.open_.trained = move_all({trained.begin(), trained.end()});
    opener.graph().add_output(written.outputs().front().name, moved[written.outputs().front().node]);
    return std::move(opener.open_);
  }

 private:
  /// Here a position of -1 stands for a zero.
  using Copies = std::map<Index, WeightTrace::Copy>;

  Graph& graph() { return open_.graph; }

  bool any_varies(std::span<const NodeId> nodes) const {
    return std::any_of(nodes.begin(), nodes.end(), [&](NodeId id) { return open_.varies[id]; });
  }

  NodeId note(NodeId id, std::vector<NodeId> operands = {}) {
    open_.varies.push_back(any_varies(operands));
    open_.operands.push_back(std::move(operands));
    return id;
  }
  NodeId add_constant(const std::string& name, const Tensor& value) {
    return note(graph().add_constant(name, value));
  }
  NodeId add(const std::string& name, OpPtr op, const std::vector<NodeId>& inputs,
             std::span<const NodeId> weights = {}) {
    std::vector<NodeId> operands = inputs;
    operands.insert(operands.end(), weights.begin(), weights.end());
    return note(graph().add(name, std::move(op), inputs), std::move(operands));
  }

  NodeId add_op(const Node& node, const Copies& copies) {
    if (copies.empty() && !any_varies(node.inputs)) return add(node.name, node.op, node.inputs);
    const auto* weighted = node.as<Weighted>();
    if (weighted != nullptr && node.as<Differentiable>() == nullptr) return add_lowered(node, copies);
    std::vector<NodeId> weights;
    if (weighted == nullptr) {
      for (const auto& [slot, copy] : copies) weights.push_back(copy.constant);
      return add(node.name, node.op, node.inputs, weights);
    }
    for (const Tensor& held : weighted->weights()) {
      const auto copy = copies.find(std::ssize(weights));
      weights.push_back(copy == copies.end() ? add_constant(node.name, held)
                                             : add_copy(node, copy->second, held.shape()));
    }
    return add(node.name, node.op, node.inputs, weights);
  }

  NodeId add_copy(const Node& node, const WeightTrace::Copy& copy, const Shape& shape) {
    const FrameType source = graph()[copy.constant].type;
    const NodeId zero = add_constant(node.name, Tensor({}, source.dtype));
    const NodeId moved =
        add(node.name, make_remap(plus(copy.positions, 1).reshaped(shape)), {zero, copy.constant});
    return source.dtype == node.type.dtype ? moved : add(node.name, make_cast(graph()[moved].type), {moved});
  }

  /// The ops that `node` is lowered to if it has these weights, after a node for each of its inputs.
  Graph lowered(Node node, std::span<const Tensor> weights) {
    Graph parts;
    for (NodeId& input : node.inputs) input = parts.add_input("", graph()[input].type);
    node.op = node.as<Weighted>()->with_weights(weights);
    streamable(node).lower(parts, node);
    return parts;
  }

  /// Lowering the op again, with positions in place of its weights, shows where each of them goes.
  NodeId add_lowered(const Node& node, const Copies& copies) {
    std::vector<Tensor> weights = node.as<Weighted>()->weights();
    const Graph parts = lowered(node, weights);
    for (const auto& [slot, copy] : copies)
      weights[slot] = plus(copy.positions, 1).reshaped(weights[slot].shape());
    const Graph numbered = lowered(node, weights);

    std::vector<NodeId> moved = node.inputs;
    for (auto id = static_cast<NodeId>(moved.size()); id < parts.size(); ++id) {
      Node part = parts[id];
      for (NodeId& input : part.inputs) input = moved[input];
      Copies own = part.as<Weighted>() != nullptr ? copies : Copies{};
      for (auto& [slot, copy] : own) copy.positions = plus(numbered[id].as<Weighted>()->weights()[slot], -1);
      moved.push_back(add_op(part, own));
    }
    return moved.back();
  }

  Opened open_;
};

TrainingGraph::TrainingGraph(const Graph& written, const WeightTrace& trace, std::span<const NodeId> trained)
    : open_(Opener::open(written, trace, trained)), timing_(open_.graph), roles_(find_roles(false)) {
  refuse_obstacles(trace, trained);
}

std::vector<TrainingGraph::Role> TrainingGraph::find_roles(bool computes_ahead) const {
  std::vector<Role> roles(graph().size(), Role::Unused);
  std::vector<bool> is_read(graph().size());
  is_read[output()] = true;
  for (NodeId id = output(); id >= 0; --id) {
    if (!is_read[id]) continue;
    const Node& node = graph()[id];
    const bool is_computed = node.op && has_gradient(node) && (varies(id) || !computes_ahead);
    roles[id] = timing_.clock_of(id) == kNoClock ? Role::Constant
                : is_computed                    ? Role::Computed
                                                 : Role::Given;
    if (roles[id] == Role::Given) continue;
    for (const NodeId operand : operands(id)) is_read[operand] = true;
  }
  return roles;
}

void TrainingGraph::refuse_obstacles(const WeightTrace& trace, std::span<const NodeId> trained) const {
  // From the output backwards, so the refusal names the last obstacle.
  const Node* obstacle = nullptr;
  std::vector<bool> is_blocked(graph().size());
  for (NodeId id = output(); id >= 0; --id) {
    const Node& node = graph()[id];
    const bool blocks = role(id) != Role::Unused && node.op && varies(id) && !has_gradient(node);
    if (blocks && obstacle == nullptr) obstacle = &node;
    if (!blocks && !is_blocked[id]) continue;
    for (const NodeId operand : operands(id)) is_blocked[operand] = true;
  }
  if (obstacle == nullptr) return;

  std::vector<std::string> free;
  for (const NamedWeights& tensor : trace.tensors) {
    const std::size_t i = std::find(trained.begin(), trained.end(), tensor.constant) - trained.begin();
    if (i < trained.size() && role(open_.trained[i]) != Role::Unused && !is_blocked[open_.trained[i]])
      free.push_back(tensor.in_model ? tensor.name : tensor.key());
  }
  constexpr std::size_t kMostNamed = 8;
  const std::size_t unnamed = free.size() - std::min(free.size(), kMostNamed);
  throw Error(obstacle->place(),
              "it has no gradient, so neither its weights nor any before it can be trained",
              free.empty() ? "train a layer that comes after it"
                           : fmt::format("--freeze those, or --train what comes after it: {}{}",
                                         quoted_list(std::span(free).subspan(unnamed)),
                                         unnamed > 0 ? fmt::format(" and {} more", unnamed) : ""));
}

void TrainingGraph::compute_ahead(double most_bytes) {
  std::vector<Role> roles = find_roles(true);
  double bytes = 0;
  for (NodeId id = 0; id <= output(); ++id) {
    if (roles[id] == Role::Given && role(id) != Role::Given)
      bytes += static_cast<double>(graph()[id].type.bytes()) * timing_.ratio(id).value();
  }
  if (bytes <= most_bytes) roles_ = std::move(roles);
}

Frames TrainingGraph::context() const {
  const auto rate = [&](NodeId id) { return timing_.clocks()[timing_.clock_of(id)].rate.value(); };
  std::vector<double> ticks(graph().size());
  for (NodeId id = 0; id <= output(); ++id) {
    if (role(id) != Role::Computed) continue;
    const Node& node = graph()[id];
    if (const Frames extent = streamable(node).time_rule().window.extent(); extent > 1)
      ticks[id] = ticks[node.inputs[0]] + static_cast<double>(extent - 1) / rate(node.inputs[0]);
    for (const NodeId input : node.inputs) ticks[id] = std::max(ticks[id], ticks[input]);
  }
  return static_cast<Frames>(std::ceil(ticks[output()] * rate(output())));
}

}  // namespace pl
