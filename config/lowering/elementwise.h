#pragma once

#include "config/lowering/builder.h"
#include "ops/kernels/functions.h"

// Arithmetic on a model's values, whichever kind they are. The result has the first operand's element type.

namespace pl::lowering {

Value apply(Unary function, const Value& x);
inline Value apply(Unary::Kind kind, const Value& x) { return apply(Unary{kind}, x); }
Value apply(Binary function, const Value& x, const Value& y);
inline Value apply(Binary function, const Value& x, double y) {
  return apply(function, x, x.builder->scalar(y, x.element));
}

/// As ONNX's Cast: to an integer truncates, and to a boolean tests for zero.
Value cast(const Value& x, Element element);
Value where(const Value& condition, const Value& if_true, const Value& if_false);
Value logical_not(const Value& x);

template <class Operand>
Value operator+(const Value& x, const Operand& y) {
  return apply(Binary::Add, x, y);
}
template <class Operand>
Value operator-(const Value& x, const Operand& y) {
  return apply(Binary::Sub, x, y);
}
template <class Operand>
Value operator*(const Value& x, const Operand& y) {
  return apply(Binary::Mul, x, y);
}
/// Integers divide as in C.
template <class Operand>
Value operator/(const Value& x, const Operand& y) {
  return apply(Binary::Div, x, y);
}

}  // namespace pl::lowering
