#include "config/onnx/loops/final_state.h"

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/statistics/pending.h"
#include "config/lowering/time.h"
#include "ops/time/global_pool.h"
#include "ops/time/pad.h"

namespace pl::onnx {
namespace {

/// What `x` is in the last step, or zeros if there is no step.
Value last_or_zeros(Steps& steps, const Value& x) {
  const Value frames = steps.builder().signal(steps.stacked(x));
  const Value padded = along_time(frames, make_pad({.before = 1}), steps.count() + 1);
  return squeeze(along_time(padded, make_global_pool(Reduction::Last), 1).framewise(), {0});
}

/// An initial state in a form that a result at the flush can be combined with.
Value kept_until_flush(Value initial) {
  if (initial.is_symbolic() || initial.for_any_clip) return at_flush(initial);
  Builder& builder = *initial.builder;
  if (builder.is_first_frame(initial.node)) {
    const NodeId repeated = builder.spread_first_frame(initial.node, initial.node);
    initial.node = builder.add(make_global_pool(Reduction::Last), {repeated});
  }
  return initial;
}

}  // namespace

Value final_count(Steps& steps, const Value& initial, double increment) {
  Builder& builder = steps.builder();
  Value count = initial + builder.from_lengths({steps.count() * increment}, {});
  // A count of T - 5 steps is negative for a clip that is too short for any.
  if (!builder.clip().fixed_length && (steps.count().at(1) < 0 || initial.for_any_clip)) {
    const Value taken = apply(Unary::Kind::Relu, at_flush(builder.from_lengths({steps.count()}, {})));
    count.for_any_clip = std::make_shared<const Value>(at_flush(initial) + taken * increment);
  }
  return count;
}

Value final_state(Steps& steps, const Value& initial, const Value& each) {
  const bool always_steps = steps.count().frames_at(1) > 0;
  if (always_steps || each.has_constant_node()) return steps.last(each);
  const Value has_stepped = last_or_zeros(steps, steps.builder().scalar(1, Element::Bool));
  const Value last = last_or_zeros(steps, each);
  return where(has_stepped, last, kept_until_flush(initial));
}

}  // namespace pl::onnx
