#include "config/lowering/loops/states.h"

#include <algorithm>

#include "config/lowering/movement.h"
#include "ops/math/cast.h"
#include "ops/recurrent/scan.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

using NodeSet = std::set<NodeId>;

/// Copies a scan's share of the model's nodes into a graph of its own.
class ScanBody {
 public:
  ScanBody(const Graph& model, DType dtype) : model_(model), dtype_(dtype) {}

  /// All of these come first.
  void add_state(NodeId stand_in) {
    const Node& node = model_[stand_in];
    copies_[stand_in] = in_precision(graph.add_input(node.name, {node.type.shape, dtype_}), node.type.dtype);
  }

  void add_node(NodeId id) {
    const Node& node = model_[id];
    std::vector<NodeId> inputs;
    for (const NodeId input : node.inputs) inputs.push_back(copy_of(input, true));
    // The scan's own state is what is saved of its frames.
    copies_[id] = node.op->name() == "saved" ? inputs[0] : graph.add(node.name, node.op, inputs);
  }

  void add_next_state(NodeId id) { graph.add_output("", in_precision(copy_of(id, false), dtype_)); }

  Graph graph;
  /// The model's nodes that the body takes as inputs, after the states, and its constants that it holds.
  std::vector<NodeId> scanned;
  std::vector<NodeId> held;

 private:
  NodeId in_precision(NodeId id, DType dtype) {
    return graph[id].type.dtype == dtype
               ? id
               : graph.add(graph[id].name + "/cast", make_cast(graph[id].type), {id});
  }

  /// A plan's output cannot be a constant, so one that is a next state is taken as an input.
  NodeId copy_of(NodeId id, bool may_be_constant) {
    const Node& node = model_[id];
    if (copies_.contains(id) && (may_be_constant || !node.constant)) return copies_.at(id);
    const bool is_held = node.constant && may_be_constant;
    (is_held ? held : scanned).push_back(id);
    const NodeId copy =
        is_held ? graph.add_constant(node.name, *node.constant) : graph.add_input(node.name, node.type);
    if (is_held || !node.constant) copies_[id] = copy;
    return copy;
  }

  const Graph& model_;
  DType dtype_;
  std::map<NodeId, NodeId> copies_;
};

class StateFeeder {
 public:
  StateFeeder(Steps& steps, const std::vector<LoopState>& states)
      : steps_(steps), builder_(steps.builder()), graph_(builder_.graph()) {
    for (const LoopState& state : states) {
      const NodeId next =
          builder_.stored(state.next, identity_order(state.next.rank()), state.current.element);
      states_.emplace(state.current.node, State{&state, next});
    }
  }

  std::vector<Value> run(std::vector<Value> results) && {
    std::vector<NodeId> roots;
    for (const Value& result : results) roots.push_back(result.node);
    const NodeSet needed = sources_of(roots, {}, true);
    for (const NodeId node : needed) steps_.values().refuse_misuse(node);

    // A state has more states behind it than any that it reads and that does not read it in turn.
    std::vector<NodeSet> groups;
    for (const NodeId state : states_among(needed))
      groups.push_back(states_among(sources_of({state}, {}, true)));
    std::stable_sort(groups.begin(), groups.end(), [](auto& a, auto& b) { return a.size() < b.size(); });
    NodeSet waiting = states_among(needed);
    for (NodeSet& group : groups) {
      std::erase_if(group, [&](NodeId state) { return waiting.erase(state) == 0; });
      if (group.empty()) continue;
      std::vector<NodeId> readers = roots;
      for (const NodeId state : waiting) readers.push_back(states_.at(state).next);
      add_scan(group, readers);
    }
    for (Value& result : results) result.node = fed(result.node);
    return results;
  }

 private:
  struct State {
    const LoopState* values;
    NodeId next;
  };

  /// The body's nodes that `nodes` depend on, with themselves. It stops at `known` ones and at those that are
  /// fed already, and at a state unless it goes on `through_states` to what they were made from.
  NodeSet sources_of(std::vector<NodeId> nodes, const NodeSet& known = {},
                     bool through_states = false) const {
    NodeSet found;
    while (!nodes.empty()) {
      spend_work(2 * cost::kObject);
      const NodeId node = nodes.back();
      nodes.pop_back();
      const bool stops = node < steps_.values().first_node() || fed_.contains(node) || known.contains(node);
      if (stops || !found.insert(node).second) continue;
      if (!states_.contains(node)) {
        nodes.insert(nodes.end(), graph_[node].inputs.begin(), graph_[node].inputs.end());
      } else if (through_states) {
        nodes.push_back(states_.at(node).next);
      }
    }
    return found;
  }

  NodeSet states_among(NodeSet nodes) const {
    std::erase_if(nodes, [&](NodeId node) { return !states_.contains(node); });
    return nodes;
  }

  /// What a node is once the states that it reads come from their scans.
  NodeId fed(NodeId node) {
    const auto in_place_of = [&](NodeId old) { return fed_.contains(old) ? fed_.at(old) : old; };
    for (const NodeId source : sources_of({node})) {
      std::vector<NodeId> inputs = graph_[source].inputs;
      std::transform(inputs.begin(), inputs.end(), inputs.begin(), in_place_of);
      fed_[source] = inputs == graph_[source].inputs ? source : builder_.replace(source, std::move(inputs));
    }
    return in_place_of(node);
  }

  /// The nodes that lie between the states of a group and their next values.
  NodeSet find_cycle(const NodeSet& group) const {
    std::vector<NodeId> nexts;
    for (const NodeId state : group) nexts.push_back(states_.at(state).next);
    NodeSet cycle;
    const auto is_within = [&](NodeId node) { return group.contains(node) || cycle.contains(node); };
    for (const NodeId node : sources_of(nexts)) {
      if (!group.contains(node) &&
          std::any_of(graph_[node].inputs.begin(), graph_[node].inputs.end(), is_within))
        cycle.insert(node);
    }
    return cycle;
  }

  /// The nodes of the cycle that hold a state's next value, in its own order of axes.
  NodeSet holders_of_next(NodeId state, const NodeSet& cycle) const {
    NodeSet holders;
    for (NodeId node = states_.at(state).values->next.node; cycle.contains(node);
         node = graph_[node].inputs[0]) {
      holders.insert(node);
      if (graph_[node].as<Reshape>() == nullptr) break;
    }
    return holders;
  }

  /// The initial values of a group's states, end to end.
  NodeId join_initial(const NodeSet& group, Element element) {
    std::vector<NodeId> parts;
    Index size = 0;
    for (const NodeId state : group) {
      const Value& initial = states_.at(state).values->initial;
      parts.push_back(builder_.stored(initial, identity_order(initial.rank()), element));
      size += initial.size();
    }
    const Value all = builder_.wrap(builder_.add(make_remap(positions({size})), parts), element, {size});
    if (builder_.is_first_frame(all.node))
      return builder_.spread_first_frame(all.node, steps_.values().number().node);
    if (builder_.comes_at_flush(all.node))
      refuse_streaming("its initial state is known only at the end of the clip");
    return builder_.stored(steps_.in_each_step(all));
  }

  /// `readers` are the nodes that will be wanted afterwards.
  void add_scan(const NodeSet& group, const std::vector<NodeId>& readers) {
    const auto is_wide = [&](NodeId state) { return graph_[state].type.dtype == DType::Float64; };
    const Element element =
        std::any_of(group.begin(), group.end(), is_wide) ? Element::Double : Element::Float;
    const NodeSet cycle = find_cycle(group);
    ScanBody body(graph_, builder_.storage(element));
    NodeSet holders;
    for (const NodeId state : group) body.add_state(state);
    for (const NodeId node : cycle) body.add_node(node);
    for (const NodeId state : group) {
      body.add_next_state(states_.at(state).next);
      holders.merge(holders_of_next(state, cycle));
    }
    const NodeSet read = sources_of(readers, holders);
    const auto is_read = [&](NodeId state) { return read.contains(state); };
    ScanParams params{.period = steps_.period(),
                      .emits_previous = std::any_of(group.begin(), group.end(), is_read)};

    builder_.begin(states_.at(*group.begin()).values->name, "state");
    std::vector<NodeId> inputs{steps_.values().number().node, join_initial(group, element)};
    for (const NodeId node : body.scanned) {
      inputs.push_back(fed(node));
      // With any other signal to set the pace, the steps need not be counted.
      if (builder_.is_signal(inputs.back())) inputs[0] = inputs.back();
    }
    params.meant = meant_in_scan(body.graph, graph_, inputs);
    const NodeId scan = builder_.add(std::make_shared<Scan>(std::move(body.graph), params), inputs);
    builder_.end(builder_.wrap(scan, element, graph_[scan].type.shape));
    for (Index place = 0; const NodeId constant : body.held)
      builder_.note_held(scan, place++, builder_.wrap(constant, element, graph_[constant].type.shape));
    take_states_from(scan, group, cycle, params.emits_previous);
  }

  void take_states_from(NodeId scan, const NodeSet& group, const NodeSet& cycle, bool has_previous) {
    const auto cut = [&](const Tensor& sources, NodeId like) {
      const FrameType type = graph_[like].type;
      return builder_.in_dtype(builder_.add(make_remap(sources.reshaped(type.shape)), {scan}), type.dtype);
    };
    Index first = 0;
    for (const NodeId state : group) {
      const Value& next = states_.at(state).values->next;
      for (const NodeId holder : holders_of_next(state, cycle))
        fed_[holder] = cut(positions(next.shape, first).transposed(next.order), holder);
      if (has_previous) fed_[state] = cut(positions(next.shape, graph_[scan].type.size() / 2 + first), state);
      first += next.size();
    }
  }

  Steps& steps_;
  Builder& builder_;
  const Graph& graph_;
  /// By their stand-ins.
  std::map<NodeId, State> states_;
  /// For each of the body's nodes that `fed` has seen, or that a scan gives, the node that has its true
  /// value.
  std::map<NodeId, NodeId> fed_;
};

}  // namespace

std::vector<Value> feed_back(Steps& steps, const std::vector<LoopState>& states, std::vector<Value> results) {
  return StateFeeder(steps, states).run(std::move(results));
}

}  // namespace pl::lowering
