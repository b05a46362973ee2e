#include "config/lowering/loops/steps.h"

#include <algorithm>

#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"
#include "ops/shape/rearrange.h"
#include "ops/time/global_pool.h"

namespace pl::lowering {
namespace {

/// A frame for each position along the first axis of `x`, in each of the frames of `window`.
Value cut_into_frames(const Value& x, const Value& window) {
  Value runs = x;
  // A join with the window repeats a constant once for each.
  if (!x.builder->is_signal(x.node))
    runs = rearrange({x, window}, {}, [](const std::vector<Tensor>& in) { return in[0]; });
  runs.time = TimeAxis{0, Length::variable(), x.shape[0]};
  return squeeze(with_plain_time(runs).framewise(), {0});
}

}  // namespace

Steps Steps::along_time(Builder& builder, const Length& count) {
  return {builder, builder.counter_of(count), count, std::nullopt};
}

Steps Steps::in_window(const Value& window, Index count) {
  Builder& builder = *window.builder;
  const Value numbers = cut_into_frames(builder.constant(positions({count}), Element::Integer), window);
  return {builder, builder.stored(numbers), static_cast<double>(count), window};
}

bool Steps::varies(const Value& x) {
  if (x.time || x.is_symbolic() || x.sequence) return false;
  if (window_) return values_.is_marked(x.node);
  return builder().is_signal(x.node) && !builder().is_first_frame(x.node) &&
         !builder().comes_at_flush(x.node);
}

Value Steps::in_each_step(const Value& x) {
  if (x.time || (x.sequence && window_))
    refuse_streaming("one step of the loop works on all the frames of the clip");
  if (!window_ || x.is_symbolic() || x.has_constant_node() || varies(x)) return x;
  return split(expand(unsqueeze(x, {0}), concatenated({period()}, x.shape)));
}

Value Steps::split(const Value& x) {
  if (x.dimension(0) != count_) {
    if (window_) require(false, "its inputs differ in their number of steps");
    refuse_streaming("its steps read other frames than one for each, up to the end of the clip");
  }
  if (!window_) {
    Value each = squeeze(with_plain_time(x).framewise(), {0});
    if (x.formulas && x.shape[0] == 1) values_.mark(each.node, *x.formulas);
    return each;
  }
  Value each = cut_into_frames(x, *window_);
  values_.mark(each.node);
  return each;
}

Value Steps::indices_by_step(const Formulas& formulas, const Shape& shape) {
  if (!window_) {
    const auto falls = [](const Formula& index) {
      return as_progression(index).value_or(Progression{}).slope < 0;
    };
    if (std::any_of(formulas.begin(), formulas.end(), falls))
      refuse_streaming("it runs backwards along time, so its first step needs the clip's last frame");
    return from_formulas(builder(), formulas, concatenated({1}, shape), {{0, count_}}, Element::Integer);
  }
  Formulas all;
  for (Frames step = 0; step < period(); ++step) {
    spend_work(static_cast<double>(formulas.size()) * 4 * cost::kObject);
    for (const Formula& index : formulas) all.push_back(index.at(static_cast<double>(step)));
  }
  return from_formulas(builder(), std::move(all), concatenated({period()}, shape), {}, Element::Integer);
}

Value Steps::as_signal(const Value& x) {
  Value frames = unsqueeze(x, {0});
  frames.time = TimeAxis{0, window_ ? Length::variable() * static_cast<double>(period()) : count_};
  return frames;
}

Value Steps::stacked(const Value& x) {
  if (!window_) return as_signal(x);
  if (x.has_constant_node()) return expand(unsqueeze(x, {0}), concatenated({period()}, x.shape));
  return squeeze(unfold(as_signal(x), 0, {.taps = period(), .stride = period()}).framewise(), {0});
}

Value Steps::last(const Value& x) {
  if (x.has_constant_node()) return x;
  if (window_)
    return squeeze(unfold(as_signal(x), 0, {.stride = period(), .pad_before = 1 - period()}).framewise(),
                   {0, 1});
  const Value frames = builder().signal(as_signal(x));
  return squeeze(lowering::along_time(frames, make_global_pool(Reduction::Last), 1).framewise(), {0});
}

}  // namespace pl::lowering
