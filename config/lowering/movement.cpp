#include "config/lowering/movement.h"

#include <algorithm>
#include <numeric>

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

}  // namespace

Value rearrange(std::vector<Value> inputs, std::optional<TimeAxis> time,
                const std::function<Tensor(const std::vector<Tensor>&)>& move) {
  if (std::any_of(inputs.begin(), inputs.end(), std::mem_fn(&Value::is_symbolic)))
    return rearrange_symbols(inputs, move);
  Builder& builder = *inputs[0].builder;
  const Element element = inputs[0].element;
  const auto signal = std::find_if_not(inputs.begin(), inputs.end(), std::mem_fn(&Value::has_constant_node));
  const bool is_time_index =
      signal == inputs.end() &&
      std::any_of(inputs.begin(), inputs.end(), [](const Value& input) { return input.slope; });

  std::vector<Tensor> numbered;
  std::vector<NodeId> nodes;
  std::vector<NodeId> slopes;
  Index next = 0;
  for (Value& input : inputs) {
    if (is_time_index) {
      const Value slope = input.slope
                              ? builder.wrap(*input.slope, input.element, input.shape, {}, input.order)
                              : builder.constant(Tensor(input.shape, DType::Float64), element);
      slopes.push_back(builder.stored(slope, slope.order, element));
      input.slope.reset();
    }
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
  Value result = builder.wrap(builder.add(remap, nodes), element, sources.shape(), std::move(time), order);
  if (is_time_index) result.slope = builder.add(remap, slopes);
  return result;
}

Value transpose(const Value& x, const Shape& order) {
  const Shape axes = identity_order(x.rank());
  require(order.size() == axes.size() &&
              std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()),
          "its permutation does not fit its input");
  if (x.is_symbolic())
    return rearrange({x}, {}, [&](const std::vector<Tensor>& in) { return in[0].transposed(order); });
  Value result = x;
  result.shape = permuted(x.shape, order);
  result.order = permuted(inverse_order(order), x.order);
  if (x.time) result.time->axis = inverse_order(order)[x.time->axis];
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
  Value result = x;
  result.order = identity_order(std::ssize(shape));
  if (!x.is_symbolic() && without_unit_axes(shape) == without_unit_axes(x.shape)) {
    result.order = order_with_other_units(x, shape);
  } else if (!x.is_symbolic()) {
    const auto in_row_major_order = [&](NodeId node) {
      return x.builder->stored(x.builder->wrap(node, x.element, x.shape, {}, x.order));
    };
    result.node = in_row_major_order(x.node);
    if (x.slope) result.slope = in_row_major_order(*x.slope);
  }
  result.shape = shape;
  result.time = std::move(time);
  return result;
}

Value unsqueeze(const Value& x, const Shape& axes) {
  const std::vector<bool> added = marked(axes, x.rank() + std::ssize(axes));
  Shape shape;
  std::optional<TimeAxis> time = x.time;
  for (Index old = 0; const bool is_new : added) {
    if (!is_new && x.has_time_on(old)) time->axis = std::ssize(shape);
    shape.push_back(is_new ? 1 : x.shape[old++]);
  }
  return reshape_frames(x, shape, time);
}

Value squeeze(const Value& x, const Shape& axes) {
  const std::vector<bool> dropped = marked(axes, x.rank());
  Shape shape;
  std::optional<TimeAxis> time = x.time;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (x.has_time_on(axis)) {
      if (dropped[axis]) refuse_streaming("it drops the time axis, which it takes to be one frame long");
      time->axis = std::ssize(shape);
    }
    if (!dropped[axis]) shape.push_back(x.shape[axis]);
  }
  return reshape_frames(x, shape, time);
}

Value with_rank(const Value& x, Index rank) {
  return rank <= x.rank() ? x : unsqueeze(x, identity_order(rank - x.rank()));
}

Value expand(const Value& x, const Shape& shape) {
  const Shape target = broadcast(x.shape, shape);
  const Value ranked = with_rank(x, std::ssize(target));
  if (ranked.shape == target) return ranked;
  return rearrange({ranked}, ranked.time,
                   [&](const std::vector<Tensor>& in) { return in[0].broadcast_to(target); });
}

Value take(const Value& x, Index axis, std::span<const Index> indices) {
  for (const Index index : indices) require(index >= 0 && index < x.shape[axis], "an index is out of range");
  const bool rises =
      std::adjacent_find(indices.begin(), indices.end(), std::greater_equal<>()) == indices.end();
  if (std::ssize(indices) == x.shape[axis] && rises) return x;
  if (x.is_symbolic())
    return rearrange({x}, {}, [&](const std::vector<Tensor>& in) { return pl::take(in[0], axis, indices); });
  const OpPtr op = make_take(permuted(x.shape, x.order), inverse_order(x.order)[axis], indices);
  Value result = x;
  result.shape[axis] = std::ssize(indices);
  result.node = x.builder->add(op, {x.slope ? x.node : x.builder->stored(x, x.order)});
  if (x.slope) result.slope = x.builder->add(op, {*x.slope});
  return result;
}

Value part(const Value& x, Index axis, Index begin, Index end) {
  require(0 <= begin && begin <= end && end <= x.shape[axis], "a part of a tensor is out of range");
  CountedVector<Index> indices(end - begin);
  std::iota(indices.begin(), indices.end(), begin);
  return take(x, axis, indices);
}

}  // namespace pl::lowering
