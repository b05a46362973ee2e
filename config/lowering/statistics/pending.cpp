#include "config/lowering/statistics/pending.h"

#include <algorithm>
#include <cmath>

#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/statistics/running.h"
#include "config/lowering/time.h"
#include "ops/rewrites/expression.h"
#include "ops/shape/indexing.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

using Kind = Unary::Kind;

/// Enough for a kurtosis with weights.
constexpr std::size_t kMostPendingTerms = 32;
constexpr std::size_t kMostFactors = 24;

void require_form(bool holds) {
  if (!holds) refuse_streaming("at every frame it needs a result that comes at the end of the clip");
}

Value times(const Value& x, double number) { return number == 1 ? x : x * number; }

void gather_into(std::optional<Value>& total, Binary function, const Value& x) {
  total = total ? apply(function, *total, x) : x;
}

Value over_time(Reduction reduction, const Value& x) { return reduce(reduction, x, {x.time->axis}); }

/// Moves a result at flush back to the node of which it is a multiple, and returns the factor. So M and -M
/// cancel, though the model has a node for each.
double take_out_factor(Value& x) {
  const Graph& graph = x.builder->graph();
  for (double factor = 1;; spend_work(cost::kLookUp)) {
    const Node& node = graph[x.node];
    const auto number_at = [&](int side) { return expression::number_of(graph, node.inputs[side]); };
    const bool is_scaled = expression::is_arithmetic(node, Binary::Mul) && (number_at(0) || number_at(1));
    const int side = is_scaled && number_at(0) ? 1 : 0;
    if (is_scaled) {
      factor *= *number_at(1 - side);
    } else if (expression::argument_of(graph, x.node, Kind::Neg)) {
      factor = -factor;
    } else if (node.as<Reshape>() == nullptr) {
      return factor;
    }
    x.node = node.inputs[side];
  }
}

}  // namespace

Value at_flush(const Value& shape) {
  if (shape.for_any_clip) return reshape_frames(*shape.for_any_clip, shape.shape, {});
  Builder& builder = *shape.builder;
  const Value ones = expand_to(builder.scalar(1, Element::Double), {Length::variable()});
  const Value frames = over_time(Reduction::Sum, ones);
  std::vector<Value> elements;
  for (const Length& length : shape.lengths()) {
    const auto period = static_cast<double>(length.period());
    CountedVector<double> lap;
    for (Frames t = 0; t < length.period(); ++t) lap.push_back(length.at(t));
    const Value table = builder.constant(Tensor({length.period()}, lap), Element::Double);
    const NodeId within = builder.add(make_lookup(length.period(), {1}),
                                      {table.node, builder.stored(apply(Binary::Fmod, frames, period))});
    const Value laps = apply(Kind::Floor, frames / period);
    elements.push_back(builder.wrap(within, Element::Double, {1}) +
                       laps * (length.at(length.period()) - length.at(0)));
  }
  Value result = reshape_frames(concat(std::move(elements), 0), shape.shape, {});
  result.element = shape.element;
  return result;
}

bool Polynomial::Factor::operator==(const Factor& other) const {
  return base.node == other.base.node && rate == other.rate && base.shape == other.base.shape &&
         base.time.has_value() == other.base.time.has_value() &&
         base.order_without_units() == other.base.order_without_units();
}

Polynomial::Polynomial(const Value& x) : builder_(x.builder) {
  require_form(!x.pairs && !x.sequence);
  if (x.is_constant() && x.size() == 1) {
    terms_.push_back({x.number()});
    return;
  }
  Value base = x.is_symbolic() ? at_flush(x) : builder_->signal(x);
  require_form(base.time ? base.shape[base.time->axis] == 1
                         : base.is_constant() || builder_->comes_at_flush(base.node));
  const double factor = builder_->comes_at_flush(base.node) ? take_out_factor(base) : 1;
  terms_.push_back({factor, {{cast(base, Element::Double)}}});
}

Polynomial::Polynomial(Builder& builder, std::vector<Term> terms) : builder_(&builder) {
  for (Term& term : terms) {
    spend_work(static_cast<double>(terms_.size() + term.factors.size()) * cost::kObject);
    const auto like = std::find_if(terms_.begin(), terms_.end(),
                                   [&](const Term& other) { return other.factors == term.factors; });
    if (like == terms_.end()) {
      terms_.push_back(std::move(term));
    } else {
      like->number += term.number;
    }
  }
  std::erase_if(terms_, [](const Term& term) { return term.number == 0; });
  require_form(terms_.size() <= kMostPendingTerms);
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  std::vector<Term> terms = terms_;
  terms.insert(terms.end(), other.terms_.begin(), other.terms_.end());
  return {*builder_, std::move(terms)};
}

Polynomial Polynomial::operator*(double factor) const {
  Polynomial result = *this;
  for (Term& term : result.terms_) term.number *= factor;
  return result;
}

Polynomial::Term Polynomial::product_of(Term x, const Term& y) {
  x.number *= y.number;
  x.factors.insert(x.factors.end(), y.factors.begin(), y.factors.end());
  require_form(x.factors.size() <= kMostFactors);
  std::stable_sort(x.factors.begin(), x.factors.end(),
                   [](auto& a, auto& b) { return a.base.node < b.base.node; });
  return x;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  const auto is_number = [](const Polynomial& x) {
    return x.terms_.size() == 1 && x.terms_[0].factors.empty();
  };
  if (is_number(other)) return *this * other.terms_[0].number;
  if (is_number(*this)) return other * terms_[0].number;
  const Polynomial left = centred();
  const Polynomial right = &other == this ? left : other.centred();
  std::vector<Term> terms;
  for (const Term& x : left.terms_) {
    for (const Term& y : right.terms_) terms.push_back(product_of(x, y));
  }
  Polynomial product(*builder_, std::move(terms));
  product.is_centred_ = true;
  return product;
}

Polynomial Polynomial::centred() const {
  Polynomial signals(*builder_, {});
  Polynomial others(*builder_, {});
  for (const Term& term : terms_) {
    const Polynomial alone(*builder_, {term});
    if (alone.has_signal() && alone.has_result_at_flush()) return *this;
    (alone.has_signal() ? signals : others).terms_.push_back(term);
  }
  if (is_centred_ || !signals.has_signal() || !others.has_result_at_flush()) return *this;
  const Value x = signals.value();
  Value first = x;
  first.node = builder_->spread_first_frame(x.node, x.node);
  Polynomial result = Polynomial(x - first) + Polynomial(over_time(Reduction::Last, first) + others.value());
  result.is_centred_ = true;
  return result;
}

const Polynomial::Term& Polynomial::only_term() const {
  require_form(terms_.size() == 1);
  return terms_.front();
}

Polynomial Polynomial::power(double exponent) const {
  if (exponent == -1) {
    Term term = only_term();
    term.number = 1 / term.number;
    for (Factor& factor : term.factors) {
      if (factor.rate == 0) factor.base = apply(Kind::Reciprocal, factor.base);
      factor.rate = -factor.rate;
    }
    return {*builder_, {product_of({}, term)}};
  }
  require_form(exponent >= 1 && exponent <= 8 && exponent == std::floor(exponent));
  const Polynomial base = centred();
  Polynomial result = base;
  for (int n = static_cast<int>(exponent); n > 1; --n) result = result * base;
  return result;
}

Polynomial Polynomial::exp() const {
  Term result;
  for (const Term& term : terms_) {
    const Polynomial alone(*builder_, {{1, term.factors}});
    if (term.factors.empty() || term.number == 0) {
      result = product_of(result, Term{std::exp(term.number)});
    } else {
      result = product_of(result, Term{1, {{alone.value(), term.number}}});
    }
  }
  return {*builder_, {result}};
}

Polynomial Polynomial::log() const {
  std::vector<Term> terms{{std::log(only_term().number)}};
  for (const Factor& factor : only_term().factors) {
    require_form(factor.rate != 0);
    terms.push_back({factor.rate, {{factor.base}}});
  }
  return {*builder_, std::move(terms)};
}

Polynomial Polynomial::moved(const std::function<Value(const Value&)>& move) const {
  Polynomial result = *this;
  for (Term& term : result.terms_) {
    for (Factor& factor : term.factors) factor.base = move(factor.base);
  }
  return result;
}

void Polynomial::Side::multiply_by(const Factor& factor) {
  if (factor.rate == 0) {
    gather_into(product, Binary::Mul, factor.base);
  } else {
    gather_into(exponent, Binary::Add, times(factor.base, factor.rate));
  }
}

Polynomial::Side Polynomial::side_of(const Term& term, bool of_signals) {
  Side side;
  for (const Factor& factor : term.factors) {
    if (factor.base.time.has_value() == of_signals) side.multiply_by(factor);
  }
  return side;
}

Value Polynomial::value_of(Side side, double number) const {
  if (side.exponent) gather_into(side.product, Binary::Mul, apply(Kind::Exp, *side.exponent));
  return side.product ? times(*side.product, number) : builder_->scalar(number, Element::Double);
}

Polynomial Polynomial::accumulated() const {
  Term term = only_term();
  const Side signals = side_of(term, true);
  require_form(signals.exponent && !signals.product);
  std::erase_if(term.factors, [](const Factor& factor) { return factor.base.time.has_value(); });
  return {*builder_, {product_of(term, {1, {{running_log_sum_exp(*signals.exponent), 1}}})}};
}

Value Polynomial::mean(const TimeAxis& time) const {
  // Terms often have one exponent, as those of a weighted deviation do. They then share what comes of it.
  struct Weighting {
    std::vector<Factor> exponent;
    Value share;
    Value peak;
    /// Of the weights, less `peak`.
    Value log_mean;
  };
  std::vector<Weighting> weightings;
  const auto weighting_of = [&](std::vector<Factor> factors, const Value& exponent) {
    std::erase_if(factors, [](const Factor& factor) { return !factor.base.time || factor.rate == 0; });
    for (const Weighting& known : weightings) {
      if (known.exponent == factors) return known;
    }
    const RunningWeights weights = running_weights(exponent);
    const Value frames = at_flush(builder_->from_lengths({time.length}, {}, Element::Double));
    return weightings.emplace_back(
        Weighting{factors, weights.share, over_time(Reduction::Last, weights.peak),
                  over_time(Reduction::Last, weights.log_sum) - apply(Kind::Log, frames)});
  };
  Value total = builder_->scalar(0, Element::Double);
  Value magnitude = total;
  for (const Term& term : terms_) {
    const Side signals = side_of(term, true);
    Side result = side_of(term, false);
    if (signals.exponent) {
      const Weighting weighting = weighting_of(term.factors, *signals.exponent);
      // The peak comes first, to cancel the maximum that the model took off.
      gather_into(result.exponent, Binary::Add, weighting.peak);
      gather_into(result.exponent, Binary::Add, weighting.log_mean);
      if (signals.product)
        gather_into(result.product, Binary::Mul,
                    over_time(Reduction::Last, running_mean(*signals.product, weighting.share)));
    } else if (signals.product) {
      gather_into(result.product, Binary::Mul, over_time(Reduction::Mean, *signals.product));
    }
    const Value addend = value_of(std::move(result), term.number);
    total = total + addend;
    magnitude = magnitude + apply(Kind::Abs, addend);
  }
  if (terms_.size() < 2) return total;
  // Terms that cancel, as those of one frame's variance do, may round to below 0, which has no square root.
  constexpr double kRounding = 0x1p-40;
  return where(apply(Binary::Less, magnitude * -kRounding, total), apply(Binary::Max, total, 0.0), total);
}

bool Polynomial::has_signal() const {
  return std::any_of(terms_.begin(), terms_.end(), [](const Term& term) {
    return std::any_of(term.factors.begin(), term.factors.end(),
                       [](const Factor& x) { return x.base.time.has_value(); });
  });
}

bool Polynomial::has_result_at_flush() const {
  const auto waits = [&](const Factor& x) { return builder_->comes_at_flush(x.base.node); };
  return std::any_of(terms_.begin(), terms_.end(), [&](const Term& term) {
    return std::any_of(term.factors.begin(), term.factors.end(), waits);
  });
}

Value Polynomial::value() const {
  require_form(!has_signal() || !has_result_at_flush());
  std::optional<Value> total;
  for (const Term& term : terms_) {
    Side all;
    for (const Factor& factor : term.factors) all.multiply_by(factor);
    gather_into(total, Binary::Add, value_of(std::move(all), term.number));
  }
  return total ? *total : builder_->scalar(0, Element::Double);
}

}  // namespace pl::lowering
