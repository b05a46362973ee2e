#include "config/lowering/contraction.h"

#include <algorithm>
#include <cmath>

#include "config/lowering/attention/products.h"
#include "config/lowering/attention/scores.h"
#include "config/lowering/attention/softmax.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/along_time.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"
#include "ops/conv/conv.h"
#include "ops/math/matmul.h"
#include "ops/time/global_pool.h"

namespace pl::lowering {
namespace {

bool contains(const Shape& list, Index item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}
Index position_of(const Shape& list, Index item) {
  return std::find(list.begin(), list.end(), item) - list.begin();
}

/// Shapes and formulas have no op that reduces, so they are combined two at a time.
Value reduce_symbols(Reduction reduction, Value x, const Shape& axes) {
  const Binary function = reduction == Reduction::Product ? Binary::Mul
                          : reduction == Reduction::Max   ? Binary::Max
                          : reduction == Reduction::Min   ? Binary::Min
                                                          : Binary::Add;
  for (const Index axis : axes) {
    Value result = part(x, axis, 0, 1);
    for (Index i = 1; i < x.shape[axis]; ++i) result = apply(function, result, part(x, axis, i, i + 1));
    x = reduction == Reduction::Mean ? result / static_cast<double>(x.shape[axis]) : result;
  }
  return x;
}

/// A sum of more terms than this is left to a kernel.
constexpr Index kMostTerms = 64;

/// Nothing if the result is better computed as a signal.
std::optional<Value> reduce_formulas(Reduction reduction, Value x, Shape axes) {
  if (!x.formulas) return std::nullopt;
  if (axes.empty()) return x;
  const auto along_time =
      std::find_if(axes.begin(), axes.end(), [&](Index axis) { return x.has_time_on(axis); });
  if (along_time != axes.end()) {
    const std::optional<Value> rows = x.pairs ? reduce_pairs(reduction, x, *along_time) : std::nullopt;
    if (!rows) return std::nullopt;
    axes.erase(along_time);
    return reduce(reduction, *rows, axes);
  }
  const Index terms = element_count(permuted(x.shape, axes));
  if (terms == 0 || terms > kMostTerms) return std::nullopt;
  return reduce_symbols(reduction, std::move(x), axes);
}

/// Whether a product should be worked out on formulas. Rotary angles are such a product, of positions and
/// frequencies, and must not be rounded to float32.
bool is_product_of_formulas(const Value& a, const Value& b, const Shape& summed) {
  const auto holds_time = [&](Index axis) { return a.has_time_on(axis) || b.has_time_on(axis); };
  const bool is_short =
      std::max(element_count(permuted(a.shape, summed)), element_count(permuted(b.shape, summed))) <= 4;
  return is_positional(a) && is_positional(b) && (a.formulas || b.formulas || involves_pairs(a, b)) &&
         is_short && std::none_of(summed.begin(), summed.end(), holds_time);
}

/// The product of two values that have the same axes, summed over `summed`.
Value multiply_and_sum(const Value& a, const Value& b, const Shape& summed,
                       const std::optional<TimeAxis>& time) {
  Builder& builder = *a.builder;
  // Axes are taken in the order in which `a` has them, so that it is seldom moved.
  Shape batch, rows, depth, columns;
  for (const Index axis : a.order) {
    (contains(summed, axis) ? depth
     : b.shape[axis] == 1   ? rows
     : a.shape[axis] == 1   ? columns
                            : batch)
        .push_back(axis);
  }
  Shape shape = broadcast(a.shape, b.shape);
  const auto count = [&](const Shape& axes) { return element_count(permuted(shape, axes)); };
  const Shape sizes{count(batch), count(rows), count(depth), count(columns)};
  for (const Index axis : depth) shape[axis] = 1;
  const auto joined = [](const Shape& w, const Shape& x, const Shape& y, const Shape& z) {
    return concatenated(concatenated(concatenated(w, x), y), z);
  };
  if (element_count(sizes) == 0) return builder.constant(Tensor::filled(shape, 0), a.element);

  if (b.has_constant_node()) {
    const auto as_matrix = [&](const Tensor& weights) {
      return weights.transposed(joined(batch, columns, depth, rows))
          .reshaped({sizes[0] * sizes[3], sizes[2]});
    };
    const Shape frame{sizes[1], sizes[0] * sizes[2]};
    const NodeId input = builder.shaped(builder.stored(a, joined(rows, batch, depth, columns)), frame);
    const NodeId dense =
        builder.add(make_dense(frame, as_matrix(b.framewise().tensor()), {}, sizes[0]), {input});
    builder.note_held(dense, 0, b, as_matrix);
    return builder.wrap(dense, a.element, shape, time, joined(rows, batch, columns, depth));
  }
  const NodeId left =
      builder.shaped(builder.stored(a, joined(batch, rows, depth, columns)), {sizes[0], sizes[1], sizes[2]});
  const NodeId right = builder.shaped(builder.stored(b, joined(batch, depth, columns, rows), a.element),
                                      {sizes[0], sizes[2], sizes[3]});
  return builder.wrap(builder.add(make_matmul(), {left, right}), a.element, shape, time,
                      joined(batch, rows, columns, depth));
}

}  // namespace

Value spread(const Labelled& a, const Shape& labels) {
  Shape present;
  Shape missing;
  for (Index i = 0; i < std::ssize(labels); ++i) {
    if (contains(a.labels, labels[i])) {
      present.push_back(position_of(a.labels, labels[i]));
    } else {
      missing.push_back(i);
    }
  }
  return unsqueeze(transpose(a.value, present), missing);
}

Value reduce(Reduction reduction, const Value& value, const Shape& axes) {
  if (has_scores(value) && !axes.empty()) return reduce_over_keys(reduction, value, axes);
  if (value.is_symbolic()) return reduce_symbols(reduction, value, axes);
  if (const std::optional<Value> known = reduce_formulas(reduction, value, axes)) return *known;
  Builder& builder = *value.builder;
  const bool over_time = value.time && contains(axes, value.time->axis);
  Value x = over_time || value.formulas ? builder.signal(value) : value;
  // One op for each run of reduced axes that lie together in memory.
  for (Index first = 0; first < x.rank(); ++first) {
    if (!contains(axes, x.order[first]) || x.shape[x.order[first]] == 1) continue;
    Index end = first;
    while (end < x.rank() && (contains(axes, x.order[end]) || x.shape[x.order[end]] == 1)) ++end;
    x.node = builder.add(make_reduce(reduction, first, end), {builder.stored(x, x.order)});
    for (; first < end; ++first) x.shape[x.order[first]] = 1;
  }
  if (!over_time) return x;
  const Value result = along_time(x, make_global_pool(reduction), 1).framewise();
  if (reduction == Reduction::Sum && value.has_constant_node() && result.size() == 1) {
    const double each_frame = reduce(reduction, value.framewise(), axes).number();
    if (std::isfinite(each_frame)) builder.note_value(result.node, Formula(value.time->length * each_frame));
  }
  return result;
}

Value contract(const Labelled& a, const Shape& result) {
  Shape labels = result;
  Shape summed;
  for (const Index label : a.labels) {
    if (contains(result, label)) continue;
    summed.push_back(std::ssize(labels));
    labels.push_back(label);
  }
  return squeeze(reduce(Reduction::Sum, spread(a, labels), summed), summed);
}

Value contract(Labelled a, Labelled b, const Shape& result) {
  if (a.value.has_constant_node() && !b.value.has_constant_node()) std::swap(a, b);
  Shape labels = result;
  for (const Index label : concatenated(a.labels, b.labels)) {
    if (!contains(labels, label)) labels.push_back(label);
  }
  Shape summed = identity_order(std::ssize(labels));
  summed.erase(summed.begin(), summed.begin() + std::ssize(result));
  std::vector<Value> operands{spread(a, labels), spread(b, labels)};
  if (is_product_of_formulas(operands[0], operands[1], summed))
    return squeeze(reduce(Reduction::Sum, operands[0] * operands[1], summed), summed);
  if (involves_pairs(operands[0], operands[1]))
    return multiply_pairs(operands[0], operands[1], std::ssize(result));
  const std::optional<TimeAxis> time = align_time(operands);
  if (time && contains(summed, time->axis))
    return squeeze(reduce(Reduction::Sum, operands[0] * operands[1], summed), summed);

  // An axis that only one side has is summed there first.
  for (const Index axis : summed) {
    for (const int side : {0, 1}) {
      if (operands[1 - side].shape[axis] == 1)
        operands[side] = reduce(Reduction::Sum, operands[side], {axis});
    }
  }
  return squeeze(multiply_and_sum(operands[0], operands[1], summed, time), summed);
}

Value matmul(const Value& a, const Value& b) {
  require(a.rank() > 0 && b.rank() > 0, "it multiplies a scalar as a matrix");
  if (is_at(Scores::Stage::Powers, a)) return weigh_by_powers(a, b);
  enum : Index { kRow = -1, kDepth = -2, kColumn = -3 };
  const Index batch = std::max<Index>({a.rank() - 2, b.rank() - 2, 0});
  const auto labelled = [&](const Value& x, const Shape& last) {
    if (x.rank() == 1) return Labelled{x, {kDepth}};
    const Shape all = identity_order(batch);
    return Labelled{x, concatenated({all.end() - (x.rank() - 2), all.end()}, last)};
  };
  const Index a_depth = a.rank() - 1;
  const Index b_depth = std::max<Index>(b.rank() - 2, 0);
  if (!a.has_time_on(a_depth) && !b.has_time_on(b_depth)) {
    require(a.shape[a_depth] == b.shape[b_depth],
            "it multiplies " + to_string(a.shape) + " by " + to_string(b.shape));
  }
  Shape result = identity_order(batch);
  if (a.rank() > 1) result.push_back(kRow);
  if (b.rank() > 1) result.push_back(kColumn);
  return contract(labelled(a, {kRow, kDepth}), labelled(b, {kDepth, kColumn}), result);
}

}  // namespace pl::lowering
