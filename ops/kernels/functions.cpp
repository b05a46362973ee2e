#include "ops/kernels/functions.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace pl {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
std::int64_t bits(double x) { return std::abs(x) < 0x1p63 ? static_cast<std::int64_t>(x) : 0; }

}  // namespace

double Unary::operator()(double x) const noexcept {
  using std::numbers::pi;
  using std::numbers::sqrt2;
  switch (kind) {
    case Kind::Abs: return std::abs(x);
    case Kind::Neg: return -x;
    case Kind::Sign: return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case Kind::Floor: return std::floor(x);
    case Kind::Ceil: return std::ceil(x);
    case Kind::Round: return std::nearbyint(x);
    case Kind::Trunc: return std::trunc(x);
    case Kind::Square: return x * x;
    case Kind::Sqrt: return std::sqrt(x);
    case Kind::Reciprocal: return 1 / x;
    case Kind::IsNan: return std::isnan(x) ? 1 : 0;
    case Kind::Relu: return std::max(x, 0.0);
    case Kind::LeakyRelu: return x < 0 ? a * x : x;
    case Kind::Clip: return std::min(std::max(x, a), b);
    case Kind::HardSigmoid: return std::clamp(a * x + b, 0.0, 1.0);
    case Kind::HardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Kind::Softsign: return x / (1 + std::abs(x));
    case Kind::Exp: return std::exp(x);
    case Kind::Log: return std::log(x);
    case Kind::Tanh: return std::tanh(x);
    case Kind::Sigmoid: return sigmoid(x);
    case Kind::Silu: return x * sigmoid(x);
    case Kind::Erf: return std::erf(x);
    case Kind::Gelu: return std::max(x, -40.0) / 2 * std::erfc(-x / sqrt2);
    case Kind::GeluTanh: return x * sigmoid(2 * std::sqrt(2 / pi) * (x + 0.044715 * x * x * x));
    case Kind::Softplus: return softplus(x);
    case Kind::Mish: return x * std::tanh(softplus(x));
    case Kind::Elu: return b * (x < 0 ? a * std::expm1(x) : x);
    case Kind::Sin: return std::sin(x);
    case Kind::Cos: return std::cos(x);
    case Kind::Tan: return std::tan(x);
    case Kind::Asin: return std::asin(x);
    case Kind::Acos: return std::acos(x);
    case Kind::Atan: return std::atan(x);
    case Kind::Sinh: return std::sinh(x);
    case Kind::Cosh: return std::cosh(x);
    case Kind::Asinh: return std::asinh(x);
    case Kind::Acosh: return std::acosh(x);
    case Kind::Atanh: return std::atanh(x);
    case Kind::Affine: return a * x + b;
    case Kind::ScaledTanh: return a * std::tanh(b * x);
    case Kind::Threshold: return x > a ? x : 0;
  }
  return x;
}

double apply(Binary function, double x, double y) noexcept {
  switch (function) {
    case Binary::Add: return x + y;
    case Binary::Sub: return x - y;
    case Binary::Mul: return x * y;
    case Binary::Div: return x / y;
    case Binary::Min: return std::isnan(y) ? y : std::min(x, y);
    case Binary::Max: return std::isnan(y) ? y : std::max(x, y);
    case Binary::PRelu: return x < 0 ? y * x : x;
    case Binary::Equal: return x == y ? 1 : 0;
    case Binary::Less: return x < y ? 1 : 0;
    case Binary::LessOrEqual: return x <= y ? 1 : 0;
    case Binary::Pow: return std::pow(x, y);
    case Binary::Fmod: return std::fmod(x, y);
    case Binary::Mod: {
      const double remainder = std::fmod(x, y);
      return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
    }
    case Binary::BitAnd: return static_cast<double>(bits(x) & bits(y));
    case Binary::BitOr: return static_cast<double>(bits(x) | bits(y));
    case Binary::BitXor: return static_cast<double>(bits(x) ^ bits(y));
  }
  return x;
}

}  // namespace pl
