#pragma once

#include <functional>

#include "config/lowering/builder.h"

// Tensors that depend on positions alone, and not on the signal. Each element is a Formula, in which frame
// number 0 runs along the tensor's first time axis and frame number 1 along its second, if it has one. Such a
// tensor gets a node only when it meets the signal.

namespace pl::lowering {

/// Whether `formulas_of` can tell the value's elements: it is a constant, a shape, or made from frame
/// numbers.
bool is_positional(const Value& x);

/// In row-major order. Of attention's scores, it gives the part that is positional.
Formulas formulas_of(const Value& x);

/// The axes of `x` that hold time, in order. There are two at most.
std::vector<TimeAxis> time_axes(const Value& x);

/// A value with those elements and time axes. It is a constant or a shape where that will do.
Value from_formulas(Builder& builder, Formulas formulas, const Shape& shape,
                    const std::vector<TimeAxis>& times, Element element);

/// 0, 1, 2 ... along an axis of `x`, whether or not it holds time. Its other axes have size 1.
Value positions_along(const Value& x, Index axis);

/// Operands broadcast to one shape, with their frame numbers renumbered for the result's time axes.
struct Grid {
  Shape shape;
  std::vector<TimeAxis> times;
  std::vector<Formulas> operands;

  /// Nothing if the values fold time into an axis in different ways.
  static std::optional<Grid> of(std::vector<Value> values);

  /// The value whose elements are `function` of the operands'.
  Value map(Builder& builder, Element element,
            const std::function<Formula(const std::vector<Formula>&)>& function) const;
};

/// The operands of an elementwise op, if it should work on their formulas and not on nodes.
std::optional<Grid> as_grid(const std::vector<Value>& operands);

/// Does to the inputs' formulas what `move` does to tensors of their shapes.
Value rearrange_formulas(const std::vector<Value>& inputs, const std::optional<TimeAxis>& time,
                         const std::function<Tensor(const std::vector<Tensor>&)>& move);

}  // namespace pl::lowering
