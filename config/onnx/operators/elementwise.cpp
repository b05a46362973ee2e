#include "config/lowering/elementwise.h"

#include <algorithm>
#include <limits>

#include "config/lowering/checks.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/random.h"

namespace pl::onnx {
namespace {

using Kind = Unary::Kind;

Value fold(Binary function, const Operands& in) {
  Value result = in[0];
  for (std::size_t i = 1; i < in.inputs.size(); ++i) result = apply(function, result, in[i]);
  return result;
}

/// Integers have no infinity or NaN to give for a division by zero.
Value divide(Binary function, const Operands& in) {
  const Value& divisor = in[1];
  if (divisor.element != Element::Integer || divisor.is_symbolic()) return apply(function, in[0], divisor);
  if (!divisor.is_constant()) return apply(function, in[0], checked_divisor(divisor));
  const Shape numbers = divisor.integers();
  require(std::find(numbers.begin(), numbers.end(), 0) == numbers.end(), "it divides an integer by zero");
  return apply(function, in[0], divisor);
}

Results clip(const Operands& in) {
  Value x = in[0];
  if (in.opset < 11) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return apply(Unary{Kind::Clip, in.number("min", -kLargest), in.number("max", kLargest)}, x);
  }
  if (in.has(1)) x = apply(Binary::Max, x, in[1]);
  return in.has(2) ? apply(Binary::Min, x, in[2]) : x;
}

/// An ELU is exp(x) - 1 below zero, to full relative accuracy. Above, that is -exp(x) (exp(-x) - 1).
Results exp_minus_one(const Operands& in) {
  const Value& x = in[0];
  const Value below = apply(Unary{Kind::Elu, 1, 1}, apply(Kind::Neg, apply(Kind::Abs, x)));
  return where(apply(Binary::Less, x, 0), below, apply(Kind::Abs, below) * apply(Kind::Exp, x));
}

/// Near zero, where 1 + x would lose x, it is 2 atanh(x / (2 + x)).
Results log_of_one_plus(const Operands& in) {
  const Value& x = in[0];
  return where(apply(Binary::Less, apply(Kind::Abs, x), 0.5), apply(Kind::Atanh, x / (x + 2)) * 2,
               apply(Kind::Log, x + 1));
}

Results is_infinite(const Operands& in) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto equals = [&](std::string_view flag, double value) {
    return apply(Binary::Equal, in[0],
                 in.flag(flag, true) ? value : std::numeric_limits<double>::quiet_NaN());
  };
  return apply(Binary::Max, equals("detect_positive", kInfinity), equals("detect_negative", -kInfinity));
}

Results shrink(const Operands& in) {
  const Value& x = in[0];
  Value moved = x - apply(Kind::Sign, x) * in.number("bias", 0);
  if (x.element == Element::Integer) moved = apply(Kind::Trunc, moved);
  return where(apply(Binary::LessOrEqual, apply(Kind::Abs, x), in.number("lambd", 0.5)),
               in.builder.scalar(0, x.element), moved);
}

Results dropout(const Operands& in) {
  if (in.has(2) && in[2].number() != 0 && (!in.has(1) || in[1].number() != 0)) return drop_at_random(in);
  if (!in.wants(1)) return in[0];
  return {in[0], apply(Binary::LessOrEqual, apply(Kind::IsNan, in[0]), 1)};
}

void add_functions(OperatorTable& table) {
  const std::pair<const char*, Kind> plain[] = {{"Abs", Kind::Abs},
                                                {"Acos", Kind::Acos},
                                                {"Acosh", Kind::Acosh},
                                                {"Asin", Kind::Asin},
                                                {"Asinh", Kind::Asinh},
                                                {"Atan", Kind::Atan},
                                                {"Atanh", Kind::Atanh},
                                                {"Ceil", Kind::Ceil},
                                                {"Cos", Kind::Cos},
                                                {"Cosh", Kind::Cosh},
                                                {"Erf", Kind::Erf},
                                                {"Exp", Kind::Exp},
                                                {"Floor", Kind::Floor},
                                                {"Log", Kind::Log},
                                                {"HardSwish", Kind::HardSwish},
                                                {"Mish", Kind::Mish},
                                                {"Neg", Kind::Neg},
                                                {"Relu", Kind::Relu},
                                                {"Round", Kind::Round},
                                                {"Reciprocal", Kind::Reciprocal},
                                                {"Sigmoid", Kind::Sigmoid},
                                                {"Sign", Kind::Sign},
                                                {"Sin", Kind::Sin},
                                                {"Sinh", Kind::Sinh},
                                                {"Softplus", Kind::Softplus},
                                                {"Softsign", Kind::Softsign},
                                                {"Sqrt", Kind::Sqrt},
                                                {"Tan", Kind::Tan},
                                                {"Tanh", Kind::Tanh}};
  for (const auto& [name, kind] : plain) {
    table[name] = {kFramewise, [function = kind](const Operands& in) { return apply(function, in[0]); }};
  }
  const auto add = [&](const char* name, auto function_of) {
    table[name] = {kFramewise, [=](const Operands& in) { return apply(function_of(in), in[0]); }};
  };
  add("LeakyRelu", [](const Operands& in) { return Unary{Kind::LeakyRelu, in.number("alpha", 0.01)}; });
  add("ThresholdedRelu", [](const Operands& in) { return Unary{Kind::Threshold, in.number("alpha", 1)}; });
  add("Elu", [](const Operands& in) { return Unary{Kind::Elu, in.number("alpha", 1), 1}; });
  add("Selu", [](const Operands& in) {
    return Unary{Kind::Elu, in.number("alpha", 1.6732632423543772), in.number("gamma", 1.0507009873554805)};
  });
  add("HardSigmoid", [](const Operands& in) {
    return Unary{Kind::HardSigmoid, in.number("alpha", 0.2), in.number("beta", 0.5)};
  });
  add("Gelu", [](const Operands& in) {
    return Unary{in.text("approximate", "none") == "tanh" ? Kind::GeluTanh : Kind::Gelu};
  });
}

void add_pairs(OperatorTable& table) {
  const std::pair<const char*, Binary> pairs[] = {{"Add", Binary::Add},
                                                  {"Sub", Binary::Sub},
                                                  {"Mul", Binary::Mul},
                                                  {"Pow", Binary::Pow},
                                                  {"Sum", Binary::Add},
                                                  {"Min", Binary::Min},
                                                  {"Max", Binary::Max},
                                                  {"And", Binary::Min},
                                                  {"Or", Binary::Max},
                                                  {"PRelu", Binary::PRelu},
                                                  {"Equal", Binary::Equal},
                                                  {"Less", Binary::Less},
                                                  {"LessOrEqual", Binary::LessOrEqual},
                                                  {"BitwiseAnd", Binary::BitAnd},
                                                  {"BitwiseOr", Binary::BitOr},
                                                  {"BitwiseXor", Binary::BitXor}};
  for (const auto& [name, binary] : pairs) {
    table[name] = {kFramewise, [function = binary](const Operands& in) { return fold(function, in); }};
  }
}

}  // namespace

void add_elementwise(OperatorTable& table) {
  add_functions(table);
  add_pairs(table);
  const auto add = [&](const char* name, std::function<Results(const Operands&)> import) {
    table[name] = {kFramewise, std::move(import)};
  };
  add("Greater", [](const Operands& in) { return apply(Binary::Less, in[1], in[0]); });
  add("GreaterOrEqual", [](const Operands& in) { return apply(Binary::LessOrEqual, in[1], in[0]); });
  add("Not", [](const Operands& in) { return logical_not(in[0]); });
  add("Xor", [](const Operands& in) { return logical_not(apply(Binary::Equal, in[0], in[1])); });
  add("Mod", [](const Operands& in) { return divide(in.flag("fmod") ? Binary::Fmod : Binary::Mod, in); });
  add("Div", [](const Operands& in) { return divide(Binary::Div, in); });
  add("Mean",
      [](const Operands& in) { return fold(Binary::Add, in) / static_cast<double>(in.inputs.size()); });
  add("IsNaN", [](const Operands& in) { return cast(apply(Kind::IsNan, in[0]), Element::Bool); });
  add("Expm1", exp_minus_one);
  add("Log1p", log_of_one_plus);
  add("IsInf", is_infinite);
  add("Clip", clip);
  add("Shrink", shrink);
  add("Celu", [](const Operands& in) {
    return apply(Unary{Kind::Elu, 1, in.number("alpha", 1)}, in[0] / in.number("alpha", 1));
  });
  add("Where", [](const Operands& in) { return where(in[0], in[1], in[2]); });
  add("Cast", [](const Operands& in) { return cast(in[0], element_of(in.integer("to"))); });
  add("CastLike", [](const Operands& in) { return cast(in[0], in[1].element); });
  add("Identity", [](const Operands& in) { return in[0]; });
  add("Dropout", dropout);
}

}  // namespace pl::onnx
