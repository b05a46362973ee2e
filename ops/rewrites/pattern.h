#pragma once

#include "engine/rewrite.h"
#include "ops/math/arithmetic.h"

// Patterns of nodes, for rewrites to look for. A pattern is written as the expression that it finds, with a
// variable for each node that the rule needs. This finds conv(x) * constant, or constant * conv(x), where
// nothing else reads the conv:
//
//     Found<Arithmetic> product;
//     Found<Conv> conv;
//     NodeId factor;
//     if (!matches(rewriter, node, binary(product, absorbable(op(conv)), constant(factor)))) return {};
//
// The variables mean something only after a match. Patterns are lambdas, so trying one allocates nothing.

namespace pl::pattern {

/// A node that a pattern is tried on.
struct Site {
  /// The node that is being rewritten, which is not yet in the new graph.
  static constexpr NodeId kRoot = -1;

  const Rewriter& rewriter;
  const Node& node;
  NodeId id = kRoot;

  Site input(std::size_t i) const { return {rewriter, rewriter.graph[node.inputs[i]], node.inputs[i]}; }
};

/// A node of a known op. It stays valid while nodes are added.
template <class ConcreteOp>
struct Found {
  NodeId id = Site::kRoot;
  const ConcreteOp* op = nullptr;

  const ConcreteOp* operator->() const { return op; }
};

template <class Pattern>
bool matches(const Rewriter& rewriter, const Node& node, const Pattern& pattern) {
  return pattern(Site{rewriter, node});
}

/// What `pattern` finds, with its id put in `found`.
template <class Pattern>
auto named(NodeId& found, Pattern pattern) {
  return [&found, pattern](const Site& site) {
    found = site.id;
    return pattern(site);
  };
}

inline auto any() {
  return [](const Site& /*site*/) { return true; };
}
inline auto any(NodeId& found) { return named(found, any()); }

/// What `pattern` finds, if `holds(node)` is then true. It may look at the variables that `pattern` has set.
template <class Pattern, class Condition>
auto where(Pattern pattern, Condition holds) {
  return [=](const Site& site) { return pattern(site) && holds(site.node); };
}

inline auto constant(NodeId& found) {
  return where(any(found), [](const Node& node) { return node.constant.has_value(); });
}

/// What `pattern` finds, if it has one reader, so that a rule may merge the two without computing it twice.
template <class Pattern>
auto absorbable(Pattern pattern) {
  return [=](const Site& site) { return site.rewriter.has_one_reader(site.id) && pattern(site); };
}

template <class First, class Second>
auto either(First first, Second second) {
  return [=](const Site& site) { return first(site) || second(site); };
}

/// A node of that op, whose first inputs match `inputs`.
template <class ConcreteOp, class... Inputs>
auto op(Found<ConcreteOp>& found, Inputs... inputs) {
  return [&found, inputs...](const Site& site) {
    found = {site.id, site.node.template as<ConcreteOp>()};
    [[maybe_unused]] std::size_t next = 0;
    return found.op != nullptr && site.node.inputs.size() >= sizeof...(inputs) &&
           (inputs(site.input(next++)) && ...);
  };
}

/// Arithmetic on `left` and `right`, in that order or, if its function commutes, in the other.
template <class Left, class Right>
auto binary(Found<Arithmetic>& found, Left left, Right right) {
  const auto commutes = [&found](const Node& /*node*/) {
    const Binary function = found->function();
    return function == Binary::Add || function == Binary::Mul || function == Binary::Min ||
           function == Binary::Max;
  };
  return either(op(found, left, right), where(op(found, right, left), commutes));
}

/// The sum of two signals whose frames are the same size, so that neither is broadcast.
template <class Left, class Right>
auto plain_sum(Left left, Right right) {
  return [=](const Site& site) {
    const auto is_whole = [&](const Node& term) {
      return !term.constant && term.type.size() == site.node.type.size();
    };
    Found<Arithmetic> sum;
    return binary(sum, where(left, is_whole), where(right, is_whole))(site) && sum->function() == Binary::Add;
  };
}

}  // namespace pl::pattern
