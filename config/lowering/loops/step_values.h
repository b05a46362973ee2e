#pragma once

#include "config/lowering/builder.h"

namespace pl::lowering {

/// What is known of the nodes that a loop's body adds, while it is imported once for all of its steps: which
/// of them change from step to step, and which are formulas in the step's number.
class StepValues {
 public:
  /// `number` is a signal that holds the step's number, which is below `count`.
  StepValues(Builder& builder, NodeId number, const Length& count);

  Builder& builder() const { return *builder_; }
  Value number() const { return builder_->wrap(number_, Element::Integer, {}); }
  /// Nodes before this one are not the body's.
  NodeId first_node() const { return number_; }

  /// Notes that a node changes from step to step, as all that read it then do.
  void mark(NodeId node);
  /// The same for a node whose elements are known.
  void mark(NodeId node, Formulas formulas);
  bool is_marked(NodeId node);
  /// The elements of `x` in row-major order, with the step's number for frame number 0, if they are known.
  std::optional<Formulas> formulas(const Value& x);
  std::optional<Formulas> formulas(NodeId node);

  /// A marked node with frames like those of `x`, whose numbers mean nothing. If a result of the loop must
  /// not depend on it, `misuse` says why not.
  Value stand_in(const Value& x, std::string_view misuse = {});
  /// A stand-in for a shape that depends on the clip's length, so that formulas can follow `t + 1 < T`.
  Value length_stand_in(const Value& shape);
  void forbid(const Value& stand_in, std::string_view misuse) { misuses_[stand_in.node] = misuse; }
  /// Throws if the node is a stand-in that has a misuse.
  void refuse_misuse(NodeId node) const;

 private:
  void catch_up();
  std::optional<Formulas> node_formulas(NodeId node) const;
  std::optional<Formulas> follow(const Node& node) const;

  Builder* builder_;
  NodeId number_;
  /// The first node that `catch_up` has not seen.
  NodeId unseen_;
  std::set<NodeId> marked_;
  /// In the order of the node's elements.
  std::map<NodeId, Formulas> formulas_;
  std::map<NodeId, std::string_view> misuses_;
};

/// offset + slope x the step's number.
struct Progression {
  Length offset;
  double slope;
};
std::optional<Progression> as_progression(const Formula& formula);

/// The steps that a loop takes if it goes on while `condition` holds after each, where that compares
/// formulas. It is endless if the condition always holds, and absent if it cannot be known while loading.
std::optional<Length> steps_while(StepValues& values, const Value& condition);

/// Exporters write the largest integer for a loop that only its condition ends.
constexpr double kEndlessSteps = INT32_MAX;
inline bool is_endless(const Length& steps) { return steps.constant() >= kEndlessSteps; }
/// Throws if one is fixed and the other grows with the clip, since which is fewer then depends on the clip.
Length fewer_steps(const Length& a, const Length& b);

}  // namespace pl::lowering
