#include "ops/kernels/slopes.h"

#include <cmath>
#include <numbers>

namespace pl {
namespace {

using Kind = Unary::Kind;
using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

double sigmoid(double x) { return Unary{Kind::Sigmoid}(x); }
double squared(double x) { return x * x; }
double if_finite(double slope) { return std::isfinite(slope) ? slope : 0; }

double raw_slope(const Unary& function, double x) {
  const double a = function.a;
  const double b = function.b;
  switch (function.kind) {
    // For these, x is the result.
    case Kind::Relu: return x > 0 ? 1 : 0;
    case Kind::Exp: return x;
    case Kind::Tanh: return 1 - x * x;
    case Kind::Sigmoid: return x * (1 - x);

    case Kind::Sign:
    case Kind::Floor:
    case Kind::Ceil:
    case Kind::Round:
    case Kind::Trunc:
    case Kind::IsNan: return 0;
    case Kind::Abs: return Unary{Kind::Sign}(x);
    case Kind::Neg: return -1;
    case Kind::Square: return 2 * x;
    case Kind::Sqrt: return 0.5 / std::sqrt(x);
    case Kind::Reciprocal: return -1 / (x * x);
    case Kind::LeakyRelu: return x < 0 ? a : 1;
    case Kind::Clip: return x >= a && x <= b ? 1 : 0;
    case Kind::HardSigmoid: return a * x + b > 0 && a * x + b < 1 ? a : 0;
    case Kind::HardSwish: return x < -3 ? 0 : x > 3 ? 1 : x / 3 + 0.5;
    case Kind::Softsign: return 1 / squared(1 + std::abs(x));
    case Kind::Log: return 1 / x;
    case Kind::Silu: return sigmoid(x) * (1 + x * sigmoid(-x));
    case Kind::Erf: return 2 * inv_sqrtpi * std::exp(-x * x);
    case Kind::Gelu: return std::erfc(-x / sqrt2) / 2 + x * inv_sqrtpi / sqrt2 * std::exp(-x * x / 2);
    case Kind::GeluTanh: {
      constexpr double kScale = 2 * sqrt2 * inv_sqrtpi;
      const double gate = sigmoid(kScale * (x + 0.044715 * x * x * x));
      return gate * (1 + x * (1 - gate) * kScale * (1 + 3 * 0.044715 * x * x));
    }
    case Kind::Softplus: return sigmoid(x);
    case Kind::Mish: {
      const double gate = std::tanh(Unary{Kind::Softplus}(x));
      return gate + x * (1 - gate * gate) * sigmoid(x);
    }
    case Kind::Elu: return b * (x < 0 ? a * std::exp(x) : 1);
    case Kind::Sin: return std::cos(x);
    case Kind::Cos: return -std::sin(x);
    case Kind::Tan: return 1 / squared(std::cos(x));
    case Kind::Asin: return 1 / std::sqrt(1 - x * x);
    case Kind::Acos: return -1 / std::sqrt(1 - x * x);
    case Kind::Atan: return 1 / (1 + x * x);
    case Kind::Sinh: return std::cosh(x);
    case Kind::Cosh: return std::sinh(x);
    case Kind::Asinh: return 1 / std::sqrt(x * x + 1);
    case Kind::Acosh: return 1 / std::sqrt(x * x - 1);
    case Kind::Atanh: return 1 / (1 - x * x);
    case Kind::Affine: return a;
    case Kind::ScaledTanh: return a * b * (1 - squared(std::tanh(b * x)));
    case Kind::Threshold: return x > a ? 1 : 0;
  }
  return 0;
}

double raw_slope(Binary function, bool of_x, double x, double y) {
  switch (function) {
    case Binary::Add: return 1;
    case Binary::Sub: return of_x ? 1 : -1;
    case Binary::Mul: return of_x ? y : x;
    case Binary::Div: return of_x ? 1 / y : -x / (y * y);
    case Binary::Min: return (x <= y) == of_x ? 1 : 0;
    case Binary::Max: return (x >= y) == of_x ? 1 : 0;
    case Binary::PRelu: return x < 0 ? (of_x ? y : x) : (of_x ? 1 : 0);
    case Binary::Pow: return of_x ? y * std::pow(x, y - 1) : std::pow(x, y) * std::log(x);
    case Binary::Fmod: return of_x ? 1 : -std::trunc(x / y);
    case Binary::Mod: return of_x ? 1 : -std::floor(x / y);
    case Binary::Equal:
    case Binary::Less:
    case Binary::LessOrEqual:
    case Binary::BitAnd:
    case Binary::BitOr:
    case Binary::BitXor: return 0;
  }
  return 0;
}

}  // namespace

bool has_slope_in_result(const Unary& function) noexcept {
  const Kind kind = function.kind;
  return kind == Kind::Relu || kind == Kind::Exp || kind == Kind::Tanh || kind == Kind::Sigmoid;
}

double slope_of(const Unary& function, double at) noexcept { return if_finite(raw_slope(function, at)); }

double slope_of(Binary function, int side, double x, double y) noexcept {
  return if_finite(raw_slope(function, side == 0, x, y));
}

}  // namespace pl
