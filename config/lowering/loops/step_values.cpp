#include "config/lowering/loops/step_values.h"

#include <algorithm>
#include <cmath>

#include "config/lowering/positions/positional.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/rewrites/expression.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

/// Formulas are followed for the sake of indices and bounds, which are few and short.
constexpr Index kMostFollowed = 1024;
constexpr Index kLongestFollowed = 32;

/// The steps of a loop that goes on while x < y, or x <= y, where `gap` is x - y.
std::optional<Length> steps_while_below(const Formula& gap, bool may_be_equal) {
  const std::optional<Progression> rise = as_progression(gap);
  if (!rise || rise->slope < 0) return std::nullopt;
  if (rise->slope == 0) {
    const double greatest = rise->offset.slope() == 0 ? rise->offset.range().second : rise->offset.slope();
    return greatest < 0 || (may_be_equal && greatest == 0) ? std::optional<Length>(kEndlessSteps)
                                                           : std::nullopt;
  }
  const Length meeting = rise->offset / -rise->slope;
  const Length last_step = may_be_equal ? meeting.floor() + 1 : meeting.ceil();
  return max(last_step, Length(0)) + 1;
}

/// The steps of a loop that goes on while a comparison of two nodes holds, or if `is_negated` while it does
/// not.
std::optional<Length> steps_while_compared(StepValues& values, const Node& comparison, bool is_negated) {
  const auto* arithmetic = comparison.as<Arithmetic>();
  if (arithmetic == nullptr) return std::nullopt;
  const std::optional<Formulas> x = values.formulas(comparison.inputs[0]);
  const std::optional<Formulas> y = values.formulas(comparison.inputs[1]);
  if (!x || !y || x->size() != 1 || y->size() != 1) return std::nullopt;
  const Formula gap = (x->front() - y->front()) * (is_negated ? -1 : 1);
  const Binary function = arithmetic->function();
  if (function == Binary::Less || function == Binary::LessOrEqual)
    return steps_while_below(gap, (function == Binary::LessOrEqual) != is_negated);
  // A count that goes by ones towards its bound cannot step over it.
  const std::optional<Progression> rise = as_progression(gap);
  if (function != Binary::Equal || !is_negated || !rise || std::abs(rise->slope) != 1 || !gap.is_whole())
    return std::nullopt;
  const Length distance = rise->offset * -rise->slope;
  return max(distance, Length(0)) == distance ? std::optional(distance + 1) : std::nullopt;
}

}  // namespace

StepValues::StepValues(Builder& builder, NodeId number, const Length& count)
    : builder_(&builder), number_(number), unseen_(number + 1), marked_{number} {
  formulas_[number] = {Formula::frame(0, count)};
}

void StepValues::mark(NodeId node) { marked_.insert(node); }

void StepValues::mark(NodeId node, Formulas formulas) {
  mark(node);
  formulas_[node] = std::move(formulas);
}

bool StepValues::is_marked(NodeId node) {
  catch_up();
  return marked_.contains(node);
}

void StepValues::catch_up() {
  for (const Graph& graph = builder_->graph(); unseen_ < graph.size(); ++unseen_) {
    const Node& node = graph[unseen_];
    const auto is_marked_input = [&](NodeId input) { return marked_.contains(input); };
    if (marked_.contains(unseen_) || std::none_of(node.inputs.begin(), node.inputs.end(), is_marked_input))
      continue;
    marked_.insert(unseen_);
    std::optional<Formulas> known = follow(node);
    const auto is_short = [](const Formula& formula) { return formula.size() <= kLongestFollowed; };
    if (known && std::all_of(known->begin(), known->end(), is_short)) formulas_[unseen_] = *std::move(known);
  }
}

std::optional<Formulas> StepValues::node_formulas(NodeId node) const {
  if (const auto found = formulas_.find(node); found != formulas_.end()) return found->second;
  const std::optional<Tensor>& constant = builder_->graph()[node].constant;
  if (!constant || constant->size() > kMostFollowed) return std::nullopt;
  const std::vector<double> numbers = constant->to_vector();
  return Formulas(numbers.begin(), numbers.end());
}

std::optional<Formulas> StepValues::follow(const Node& node) const {
  const auto is_known = [&](NodeId input) { return formulas_.contains(input); };
  if (node.type.size() > kMostFollowed || std::none_of(node.inputs.begin(), node.inputs.end(), is_known))
    return std::nullopt;
  const auto* arithmetic = node.as<Arithmetic>();
  // The inputs' elements in one list, as a remap numbers them. Those of arithmetic are broadcast first.
  Formulas in;
  for (const NodeId input : node.inputs) {
    const std::optional<Formulas> own = node_formulas(input);
    if (!own) return std::nullopt;
    const Shape& shape = builder_->graph()[input].type.shape;
    const Shape& spread = arithmetic != nullptr ? node.type.shape : shape;
    for_each_offset(spread, broadcast_strides(shape, spread), [&](Index at) { in.push_back((*own)[at]); });
  }
  if (keeps_elements(node)) return in;
  const auto* activation = node.as<Activation>();
  const auto* remap = node.as<Remap>();
  if (arithmetic == nullptr && activation == nullptr && remap == nullptr) return std::nullopt;
  Formulas results;
  for (Index i = 0, size = node.type.size(); i < size; ++i) {
    results.push_back(arithmetic != nullptr   ? apply(arithmetic->function(), in[i], in[size + i])
                      : activation != nullptr ? apply(activation->function(), in[i])
                                              : in[remap->sources()[i]]);
  }
  return results;
}

std::optional<Formulas> StepValues::formulas(const Value& x) {
  if (x.time || x.sequence) return std::nullopt;
  if (x.is_symbolic()) return formulas_of(x);
  return formulas(builder_->stored(x));
}

std::optional<Formulas> StepValues::formulas(NodeId node) {
  catch_up();
  return node_formulas(node);
}

Value StepValues::stand_in(const Value& x, std::string_view misuse) {
  const NodeId source = builder_->stored(number(), {}, x.element);
  const NodeId node = builder_->add(make_remap(Tensor::filled(x.shape, 0)), {source});
  mark(node);
  if (!misuse.empty()) misuses_[node] = misuse;
  return builder_->wrap(node, x.element, x.shape, x.time);
}

Value StepValues::length_stand_in(const Value& shape) {
  Value value =
      stand_in(shape, "its steps compute with the length of the clip, which a stream does not know");
  mark(value.node, formulas_of(shape));
  return value;
}

void StepValues::refuse_misuse(NodeId node) const {
  if (const auto found = misuses_.find(node); found != misuses_.end()) refuse_streaming(found->second);
}

std::optional<Progression> as_progression(const Formula& formula) {
  double slope = 0;
  for (const Formula::Term& term : formula.terms()) {
    if (term.atom->kind != Atom::Kind::Frame) return std::nullopt;
    slope += term.factor;
  }
  return Progression{formula.length().value_or(0) + formula.offset(), slope};
}

Length fewer_steps(const Length& a, const Length& b) {
  if (is_endless(a) || is_endless(b)) return is_endless(a) ? b : a;
  if (a.constant().has_value() != b.constant().has_value())
    refuse_streaming("it takes a step for each frame, but only up to a fixed number of them");
  return min(a, b);
}

std::optional<Length> steps_while(StepValues& values, const Value& condition) {
  Builder& builder = values.builder();
  const Graph& graph = builder.graph();
  if (condition.size() != 1 || condition.time || condition.sequence) return std::nullopt;
  Length steps = kEndlessSteps;
  // Each of these must hold. A node's inputs have lower numbers, so none is taken twice.
  for (std::set<NodeId> clauses{builder.stored(condition)}; !clauses.empty();) {
    const Node& clause = graph[clauses.extract(std::prev(clauses.end())).value()];
    if (clause.constant && clause.type.size() == 1) {
      if (clause.constant->at(0) == 0) steps = 1;
    } else if (keeps_elements(clause) || expression::is_arithmetic(clause, Binary::Min)) {
      clauses.insert(clause.inputs.begin(), clause.inputs.end());
    } else {
      const bool is_negated = expression::is_arithmetic(clause, Binary::Equal) &&
                              expression::number_of(graph, clause.inputs[1]) == 0.0;
      const Node* comparison = is_negated ? &graph[clause.inputs[0]] : &clause;
      while (keeps_elements(*comparison)) comparison = &graph[comparison->inputs[0]];
      const std::optional<Length> bound = steps_while_compared(values, *comparison, is_negated);
      if (!bound) return std::nullopt;
      steps = fewer_steps(steps, *bound);
    }
  }
  return steps;
}

}  // namespace pl::lowering
