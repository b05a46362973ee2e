#pragma once

// The elementwise functions, and their plain definitions. The vector kernels are tested against these.

namespace pl {

/// A function of one number.
struct Unary {
  enum class Kind {
    Abs,
    Neg,
    Sign,
    Floor,
    Ceil,
    Round,
    Trunc,
    Square,
    Sqrt,
    Reciprocal,
    IsNan,
    Relu,
    LeakyRelu,    ///< x, or a * x below zero
    Clip,         ///< x, held within [a, b]
    HardSigmoid,  ///< a * x + b, held within [0, 1]
    HardSwish,
    Softsign,
    Exp,
    Log,
    Tanh,
    Sigmoid,
    Silu,
    Erf,
    Gelu,
    GeluTanh,
    Softplus,
    Mish,
    Elu,  ///< b * x, or b * a * (exp(x) - 1) below zero
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Asinh,
    Acosh,
    Atanh,
    Affine,      ///< a * x + b
    ScaledTanh,  ///< a * tanh(b * x)
    Threshold,   ///< x, or 0 up to a
  };

  Kind kind;
  double a = 0;
  double b = 0;

  double operator()(double x) const noexcept;
};

/// A function of two numbers. Comparisons give 0 or 1.
enum class Binary {
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  PRelu,  ///< x, or y * x below zero
  Equal,
  Less,
  LessOrEqual,
  Pow,
  Fmod,  ///< The remainder with the sign of x
  Mod,   ///< The remainder with the sign of y
  BitAnd,
  BitOr,
  BitXor,
};

double apply(Binary function, double x, double y) noexcept;

}  // namespace pl
