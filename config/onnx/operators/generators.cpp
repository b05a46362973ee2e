// Ops that make a tensor from settings or from a shape.

#include <cmath>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/positions/tables.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/indexing.h"
#include "engine/error.h"
#include "ops/shape/rearrange.h"

namespace pl::onnx {
namespace {

Results constant(const Operands& in) {
  require(in.node.attributes.size() <= 1, "it states more than one value");
  if (const auto* stored = in.attribute<StoredTensor>("value"))
    return in.builder.constant(stored->literal().tensor, stored->literal().element);
  const auto list = [&](const auto& values, bool single, Element element) {
    const std::vector<double> numbers(values.begin(), values.end());
    return in.builder.constant(
        Tensor({std::ssize(numbers)}, numbers).reshaped(single ? Shape{} : Shape{std::ssize(numbers)}),
        element);
  };
  for (const bool single : {true, false}) {
    if (const auto* values = in.attribute<Shape>(single ? "value_int" : "value_ints"))
      return list(*values, single, Element::Integer);
    if (const auto* values = in.attribute<std::vector<double>>(single ? "value_float" : "value_floats")) {
      return list(*values, single, Element::Float);
    }
  }
  throw Error("it holds text or a sparse tensor, which are not supported",
              "export the model with dense numbers");
}

Results constant_of_shape(const Operands& in) {
  const auto* stored = in.attribute<StoredTensor>("value");
  const Value value =
      stored ? in.builder.constant(stored->literal().tensor.reshaped({}), stored->literal().element)
             : in.builder.scalar(0, Element::Float);
  return expand_to(value, in[0].lengths());
}

Results shape(const Operands& in) {
  const Value all = in.builder.from_lengths(in[0].dimensions(), {in[0].rank()});
  return slice(all, 0, static_cast<double>(in.integer("start", 0)),
               static_cast<double>(in.integer("end", in[0].rank())));
}

Results size(const Operands& in) {
  const Length frames = in[0].time ? in[0].time->length : Length(1);
  return in.builder.from_lengths({frames * static_cast<double>(in[0].size())}, {});
}

Results range(const Operands& in) {
  const Element element = in[0].element;
  const double step = in[2].number();
  require(step != 0 && in[0].size() == 1 && in[1].size() == 1,
          "its step is zero, or a bound is not one number");
  const Length start = in[0].lengths().front();
  const Length count = ((in[1].lengths().front() - start) / step).ceil();
  if (const auto fixed = count.constant()) {
    require(*fixed < INT32_MAX, "it is too long");
    const Tensor steps = positions({static_cast<Index>(std::max(*fixed, 0.0))});
    return cast(in.builder.constant(steps, Element::Double) * step + in[0].number(), element);
  }
  return from_formulas(in.builder, {Formula(start) + Formula::frame(0, count) * step}, {1}, {{0, count}},
                       element);
}

/// Column minus row, over the last two axes of `x`.
Value diagonals(const Value& x) {
  require(x.rank() >= 2, "its input is not a matrix");
  return positions_along(x, x.rank() - 1) - positions_along(x, x.rank() - 2);
}

Results eye_like(const Operands& in) {
  const Value ones = apply(Binary::Equal, diagonals(in[0]), static_cast<double>(in.integer("k", 0)));
  return cast(ones, in.attribute<Shape>("dtype") ? element_of(in.integer("dtype")) : in[0].element);
}

Results triangle(const Operands& in) {
  const Value above = diagonals(in[0]) - (in.has(1) ? in[1] : in.builder.scalar(0, Element::Integer));
  const Value kept =
      apply(Binary::LessOrEqual, in.flag("upper", true) ? apply(Unary::Kind::Neg, above) : above, 0);
  return where(kept, in[0], in.builder.scalar(0, in[0].element));
}

Results one_hot(const Operands& in) {
  const Index depth = in[1].integer();
  require(depth > 0 && in[2].shape == Shape{2}, "its depth or its values are wrong");
  const Index axis = Value::checked_axis(in.integer("axis", -1), in[0].rank() + 1);
  const Value index = unsqueeze(cast(in[0], Element::Integer), {axis});
  const Value classes = axis_numbers(in.builder, in[0].rank() + 1, axis, depth);
  const Value hot = apply(Binary::Max, apply(Binary::Equal, index, classes),
                          apply(Binary::Equal, index + static_cast<double>(depth), classes));
  return where(hot, part(in[2], 0, 1, 2), part(in[2], 0, 0, 1));
}

Results non_zero(const Operands& in) {
  if (const std::optional<Value> known = true_positions(in[0])) return unsqueeze(*known, {0});
  if (!in[0].is_constant())
    throw Error("the size of its result would depend on the signal", "export the model with a mask instead");
  const Tensor x = in[0].tensor().reshaped(in[0].rank() == 0 ? Shape{1} : in[0].shape);
  CountedVector<double> found;
  Shape at(x.rank());
  for (Index i = 0; i < x.size(); ++i, next_position(at, x.shape())) {
    if (x.at(i) != 0) found.insert(found.end(), at.begin(), at.end());
  }
  return in.builder.constant(Tensor({std::ssize(found) / x.rank(), x.rank()}, found).transposed({1, 0}),
                             Element::Integer);
}

}  // namespace

void add_generators(OperatorTable& table) {
  constexpr std::string_view kExpression = "an expression in the clip's length";
  table["Constant"] = {kWhileLoading, constant};
  table["NonZero"] = {"takes a constant, or a mask that repeats along time", non_zero};
  table["ConstantOfShape"] = {"the same in every frame", constant_of_shape};
  table["Shape"] = {kExpression, shape};
  table["Size"] = {kExpression, size};
  constexpr std::string_view kFormula = "an expression in the frame's number";
  table["Range"] = {kFormula, range};
  table["EyeLike"] = {kFormula, eye_like};
  table["Trilu"] = {kFormula, triangle};
  table["OneHot"] = {kFramewise, one_hot};
}

}  // namespace pl::onnx
