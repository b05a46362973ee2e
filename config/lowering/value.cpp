#include "config/lowering/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/lowering/builder.h"
#include "engine/error.h"

namespace pl::lowering {

void require(bool holds, std::string_view problem) {
  if (holds) return;
  throw Error(fmt::format("the model is not valid here: {}", problem),
              "check the time axis and the window's size, then the model itself with onnx.checker");
}

void refuse_streaming(std::string_view cause) {
  throw Error(
      cause,
      R"(run the model on a sliding window, with --window and --hop ("window" and "hop" in a pipeline))");
}

void refuse_pairs() {
  refuse_streaming("it relates every frame to every other, in a way that is not attention over a band");
}

Value ones_like(const Value& x, Element element) {
  Value ones = x.builder->constant(Tensor::filled(x.shape, 1), element);
  ones.time = x.time;
  return ones;
}

Index as_setting(double number) {
  constexpr double kFarthest = 0x1p48;
  return std::isnan(number) ? 0 : static_cast<Index>(std::clamp(number, -kFarthest, kFarthest));
}

Index Value::checked_axis(Index axis, Index rank) {
  if (axis < -rank || axis >= rank)
    require(false, fmt::format("it names axis {} of a tensor with {}", axis, rank));
  return axis < 0 ? axis + rank : axis;
}

Shape Value::checked_axes(Shape axes, Index rank) {
  std::vector<bool> named(rank);
  for (Index& axis : axes) {
    axis = checked_axis(axis, rank);
    require(!named[axis], "it names an axis twice");
    named[axis] = true;
  }
  return axes;
}

bool Value::has_constant_node() const {
  return !is_symbolic() && !formulas && builder->graph()[node].constant.has_value();
}

bool Value::reads_length() const {
  return is_symbolic() ||
         (formulas && std::any_of(formulas->begin(), formulas->end(), std::mem_fn(&Formula::reads_length)));
}

Shape Value::order_led_by(Index first) const {
  Shape axes = order;
  std::stable_partition(axes.begin(), axes.end(), [&](Index other) { return other == first; });
  return axes;
}

Shape Value::order_without_units() const {
  Shape axes = order;
  std::erase_if(axes, [&](Index one) { return shape[one] == 1; });
  return axes;
}

Length Value::dimension(Index axis) const {
  if (!has_time_on(axis)) return static_cast<double>(shape[axis]);
  return (time->axis == axis ? *time : pairs->second).length * static_cast<double>(shape[axis]);
}

Lengths Value::dimensions() const {
  Lengths all;
  for (Index i = 0; i < rank(); ++i) all.push_back(dimension(i));
  return all;
}

Value Value::framewise() const {
  Value frame = formulas ? builder->signal(*this) : *this;
  frame.time.reset();
  return frame;
}

Tensor Value::tensor() const {
  if (is_symbolic() || formulas || (time && has_constant_node()))
    refuse_streaming("one of its settings depends on the length of the clip");
  if (!is_constant()) {
    throw Error("it takes weights or settings from an input that changes with the signal",
                "export it as a weight");
  }
  return builder->graph()[node].constant->reshaped(permuted(shape, order)).transposed(inverse_order(order));
}

Shape Value::integers() const {
  Shape values;
  for (const double value : tensor().to_vector()) {
    values.push_back(as_setting(value));
  }
  return values;
}

Index Value::integer() const {
  require(size() == 1, "a setting that should be one number is not");
  return integers().front();
}

double Value::number() const {
  require(size() == 1, "a setting that should be one number is not");
  return tensor().at(0);
}

Lengths Value::lengths() const {
  if (is_symbolic()) return symbols;
  if (const Formula* known = time ? nullptr : builder->known_value(node);
      known != nullptr && known->as_length())
    return {*known->as_length()};
  const std::vector<double> values = tensor().to_vector();
  return {values.begin(), values.end()};
}

}  // namespace pl::lowering
