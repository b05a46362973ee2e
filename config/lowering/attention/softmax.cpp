#include "config/lowering/attention/softmax.h"

#include <algorithm>

#include "config/lowering/attention/relative.h"
#include "config/lowering/attention/scores.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "pulse/plan/streamable.h"

namespace pl::lowering {
namespace {

using SoftmaxStage = Scores::Stage;

class OverAllKeys final : public Streamable {
 public:
  struct Meaning {
    /// Scores for their maximum, or powers for their sum or for their product with the values.
    Value source;
    int key_side = 1;
    /// For the product, what it will be once it is divided by the sum.
    std::optional<Value> quotient;
  };

  OverAllKeys(Meaning meaning, Shape frame) : meaning_(std::move(meaning)), frame_(std::move(frame)) {}
  const Meaning& meaning() const { return meaning_; }

  std::string_view name() const override { return "over_all_keys"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return {frame_, inputs[0].dtype}; }
  Tensor evaluate(const Clips& /*clips*/) const override { refuse_pairs(); }
  std::optional<NodeId> lower(Graph& /*graph*/, const Node& /*node*/) const override { refuse_pairs(); }

 private:
  Meaning meaning_;
  Shape frame_;
};

const OverAllKeys::Meaning* meaning_of(const Value& x) {
  if (!x.time || x.formulas || x.is_symbolic()) return nullptr;
  const auto* op = x.builder->graph()[x.node].as<OverAllKeys>();
  return op != nullptr ? &op->meaning() : nullptr;
}

/// Which of the time axes of `x` is among `axes`. The rest of those must have size 1.
int find_key_side(const Value& x, const Shape& axes) {
  std::optional<int> side;
  for (const Index axis : axes) {
    if (!x.has_time_on(axis) && x.shape[axis] == 1) continue;
    if (!x.has_time_on(axis) || side) refuse_pairs();
    side = axis == x.time->axis ? 0 : 1;
  }
  if (!side || x.pairs->scores->key_side.value_or(*side) != *side) refuse_pairs();
  return *side;
}

Value moved_to_stage(const Value& value, SoftmaxStage stage, std::optional<int> key_side) {
  const Value x = finish_shift(value);
  Scores scores = *x.pairs->scores;
  scores.stage = stage;
  if (key_side) scores.key_side = key_side;
  return with_scores(x, std::move(scores));
}

/// Whether `y`, which stands for a maximum or a sum, is that of these very scores, and still has each number
/// where its query is.
bool is_summary_of(const Value& scores, const Value& y) {
  const OverAllKeys::Meaning& meaning = *meaning_of(y);
  if (meaning.quotient || meaning.source.pairs->scores != scores.pairs->scores) return false;
  const Value summary = with_rank(y, scores.rank());
  const Shape order = summary.order_without_units();
  return summary.shape == scores.shape && std::is_sorted(order.begin(), order.end()) &&
         summary.time->axis == time_axes(scores)[1 - meaning.key_side].axis;
}

}  // namespace

Value softmax_of_pairs(const Value& x, const Shape& axes) {
  if (!has_scores(x) || is_weights(x)) refuse_pairs();
  return moved_to_stage(x, SoftmaxStage::Weights, find_key_side(x, axes));
}

Value powers_of_scores(const Value& x) { return moved_to_stage(x, SoftmaxStage::Powers, std::nullopt); }

Value reduce_over_keys(Reduction reduction, const Value& x, const Shape& axes) {
  const Scores& scores = *x.pairs->scores;
  const bool is_step = reduction == Reduction::Sum ? is_at(SoftmaxStage::Powers, x)
                                                   : reduction == Reduction::Max && !is_weights(x);
  if (!is_step || !scores.factors) refuse_pairs();
  const int key_side = find_key_side(x, axes);
  Builder& builder = *x.builder;
  const NodeId node = builder.add(std::make_shared<OverAllKeys>(OverAllKeys::Meaning{x, key_side}, x.shape),
                                  {builder.signal((*scores.factors)[1 - key_side]).node});
  return builder.wrap(node, x.element, x.shape, time_axes(x)[1 - key_side]);
}

Value weigh_by_powers(const Value& powers, const Value& values) {
  const int key_side = find_key_side(powers, {powers.rank() - 1});
  const Value quotient = matmul(moved_to_stage(powers, SoftmaxStage::Weights, key_side), values);
  if (quotient.rank() != powers.rank()) refuse_pairs();
  Builder& builder = *powers.builder;
  const Shape frame = builder.graph()[quotient.node].type.shape;
  Value product = quotient;
  product.node =
      builder.add(std::make_shared<OverAllKeys>(OverAllKeys::Meaning{powers, key_side, quotient}, frame),
                  {quotient.node});
  return product;
}

std::optional<Value> continue_softmax(Binary function, const Value& x, const Value& y) {
  const OverAllKeys::Meaning* summary = meaning_of(y);
  if (summary == nullptr) return std::nullopt;
  const bool is_sum = is_weights(summary->source);
  if (function != (is_sum ? Binary::Div : Binary::Sub)) return std::nullopt;
  if (has_scores(x)) {
    if (!is_summary_of(x, y)) refuse_pairs();
    return moved_to_stage(x, is_sum ? SoftmaxStage::Weights : SoftmaxStage::Centred, summary->key_side);
  }
  const OverAllKeys::Meaning* product = meaning_of(x);
  if (product == nullptr || !product->quotient) return std::nullopt;
  const Value& quotient = *product->quotient;
  const bool is_unmoved =
      x.shape == quotient.shape && x.order == quotient.order && x.time->axis == quotient.time->axis;
  if (!is_unmoved || summary->key_side != product->key_side || !is_summary_of(product->source, y))
    refuse_pairs();
  return quotient;
}

}  // namespace pl::lowering
