#include "config/lowering/movement.h"

#include <algorithm>
#include <numeric>

#include "config/lowering/attention/pairs.h"
#include "config/lowering/attention/scores.h"
#include "config/lowering/positions/positional.h"
#include "engine/limits.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

Value rearrange_symbols(const std::vector<Value>& inputs,
                        const std::function<Tensor(const std::vector<Tensor>&)>& move) {
  Lengths all;
  std::vector<Tensor> numbered;
  for (const Value& input : inputs) {
    numbered.push_back(positions(input.shape, std::ssize(all)));
    for (Length& length : input.lengths()) all.push_back(std::move(length));
  }
  const Tensor sources = move(numbered);
  Lengths moved;
  moved.reserve(sources.size());
  for (const double source : sources.to_vector()) moved.push_back(all[static_cast<Index>(source)]);
  return inputs[0].builder->from_lengths(std::move(moved), sources.shape(), inputs[0].element);
}

/// The layout of `x` for another shape that differs only in axes of size 1.
Shape order_with_other_units(const Value& x, const Shape& shape) {
  Shape order;
  Shape counterparts;
  for (Index axis = 0; axis < std::ssize(shape); ++axis)
    (shape[axis] == 1 ? order : counterparts).push_back(axis);
  for (const Index axis : x.order) {
    if (x.shape[axis] == 1) continue;
    order.push_back(counterparts[std::count_if(x.shape.begin(), x.shape.begin() + axis,
                                               [](Index size) { return size != 1; })]);
  }
  return order;
}

std::vector<bool> marked(const Shape& axes, Index rank) {
  std::vector<bool> marks(rank);
  for (const Index axis : Value::checked_axes(axes, rank)) marks[axis] = true;
  return marks;
}

/// `x` in frames of `shape`, with its time axes moved to `axes`.
Value with_time_on(const Value& x, const Shape& shape, const Shape& axes) {
  if (x.pairs) return reshape_pair_frames(x, shape, axes[0], axes[1]);
  std::optional<TimeAxis> time = x.time;
  if (time) time->axis = axes[0];
  return reshape_frames(x, shape, time);
}

}  // namespace

Value rearrange(std::vector<Value> inputs, std::optional<TimeAxis> time,
                const std::function<Tensor(const std::vector<Tensor>&)>& move) {
  const auto any = [&](const auto& test) { return std::any_of(inputs.begin(), inputs.end(), test); };
  if (any(has_scores)) refuse_pairs();
  const bool has_formulas = any([&](const Value& x) { return x.formulas || (time && x.is_symbolic()); });
  if (has_formulas && std::all_of(inputs.begin(), inputs.end(), is_positional))
    return rearrange_formulas(inputs, time, move);
  if (any(std::mem_fn(&Value::is_symbolic))) return rearrange_symbols(inputs, move);
  Builder& builder = *inputs[0].builder;
  const Element element = inputs[0].element;
  const auto signal = std::find_if_not(inputs.begin(), inputs.end(), std::mem_fn(&Value::has_constant_node));

  std::vector<Tensor> numbered;
  std::vector<NodeId> nodes;
  Index next = 0;
  for (const Value& input : inputs) {
    numbered.push_back(
        positions(permuted(input.shape, input.order), next).transposed(inverse_order(input.order)));
    next += input.size();
    nodes.push_back(builder.stored(input, input.order, element));
  }
  const Tensor sources = move(numbered);
  // A signal keeps its layout, so channels stay last from one conv to the next.
  const Shape order = signal != inputs.end() && signal->rank() == sources.rank()
                          ? signal->order
                          : identity_order(sources.rank());
  const OpPtr remap = make_remap(sources.transposed(order));
  return builder.wrap(builder.add(remap, nodes), element, sources.shape(), std::move(time), order);
}

Value transpose(const Value& x, const Shape& order) {
  const Shape axes = identity_order(x.rank());
  require(order.size() == axes.size() &&
              std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()),
          "its permutation does not fit its input");
  if (x.pairs) return transpose_pairs(x, order);
  std::optional<TimeAxis> time = x.time;
  if (time) time->axis = inverse_order(order)[time->axis];
  if (x.is_symbolic() || x.formulas)
    return rearrange({x}, time, [&](const std::vector<Tensor>& in) { return in[0].transposed(order); });
  Value result = x;
  result.shape = permuted(x.shape, order);
  result.order = permuted(inverse_order(order), x.order);
  result.time = time;
  return result;
}

Value move_axis(const Value& x, Index from, Index to) {
  Shape order = identity_order(x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

Value reshape_frames(const Value& x, const Shape& shape, std::optional<TimeAxis> time) {
  check_tensor_size(shape, 1);
  require(element_count(shape) == x.size(), "it reshapes " + to_string(x.shape) + " to " + to_string(shape));
  if (x.pairs) refuse_pairs();
  Value result = x;
  result.order = identity_order(std::ssize(shape));
  const bool has_node = !x.is_symbolic() && !x.formulas;
  if (has_node && without_unit_axes(shape) == without_unit_axes(x.shape)) {
    result.order = order_with_other_units(x, shape);
  } else if (has_node) {
    result.node = x.builder->stored(x);
  }
  result.shape = shape;
  result.time = std::move(time);
  return result;
}

Value unsqueeze(const Value& x, const Shape& axes) {
  const std::vector<bool> added = marked(axes, x.rank() + std::ssize(axes));
  Shape shape;
  Shape with_time;
  for (Index old = 0; const bool is_new : added) {
    if (!is_new && x.has_time_on(old)) with_time.push_back(std::ssize(shape));
    shape.push_back(is_new ? 1 : x.shape[old++]);
  }
  return with_time_on(x, shape, with_time);
}

Value squeeze(const Value& x, const Shape& axes) {
  const std::vector<bool> dropped = marked(axes, x.rank());
  Shape shape;
  Shape with_time;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (x.has_time_on(axis)) {
      if (dropped[axis]) refuse_streaming("it drops the time axis, which it takes to be one frame long");
      with_time.push_back(std::ssize(shape));
    }
    if (!dropped[axis]) shape.push_back(x.shape[axis]);
  }
  return with_time_on(x, shape, with_time);
}

Value with_rank(const Value& x, Index rank) {
  return rank <= x.rank() ? x : unsqueeze(x, identity_order(rank - x.rank()));
}

Value expand(const Value& x, const Shape& shape) {
  const Shape target = broadcast(x.shape, shape);
  const Value ranked = with_rank(x, std::ssize(target));
  if (ranked.shape == target) return ranked;
  if (ranked.pairs) return expand_pairs(ranked, target);
  return rearrange({ranked}, ranked.time,
                   [&](const std::vector<Tensor>& in) { return in[0].broadcast_to(target); });
}

Value take(const Value& x, Index axis, std::span<const Index> indices) {
  for (const Index index : indices) require(index >= 0 && index < x.shape[axis], "an index is out of range");
  const bool rises =
      std::adjacent_find(indices.begin(), indices.end(), std::greater_equal<>()) == indices.end();
  if (std::ssize(indices) == x.shape[axis] && rises) return x;
  if (x.is_symbolic() || x.formulas)
    return rearrange({x}, x.time,
                     [&](const std::vector<Tensor>& in) { return pl::take(in[0], axis, indices); });
  const OpPtr op = make_take(permuted(x.shape, x.order), inverse_order(x.order)[axis], indices);
  Value result = x;
  result.shape[axis] = std::ssize(indices);
  result.node = x.builder->add(op, {x.builder->stored(x, x.order)});
  return result;
}

Value part(const Value& x, Index axis, Index begin, Index end) {
  require(0 <= begin && begin <= end && end <= x.shape[axis], "a part of a tensor is out of range");
  CountedVector<Index> indices(end - begin);
  std::iota(indices.begin(), indices.end(), begin);
  return take(x, axis, indices);
}

}  // namespace pl::lowering
