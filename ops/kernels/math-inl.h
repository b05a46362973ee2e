// The elementwise functions on vectors. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_MATH_INL_H_
#undef PULSELINE_MATH_INL_H_
#else
#define PULSELINE_MATH_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include <limits>
#include <numbers>

#include "ops/kernels/functions.h"
#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Vec<D> splat(D d, double value) {
  return hn::Set(d, static_cast<hn::TFromD<D>>(value));
}

/// `result`, but NaN where `x` is.
template <class V>
HWY_INLINE V unless_nan(V x, V result) {
  return hn::IfThenElse(hn::Eq(x, x), result, x);
}

template <class D>
HWY_INLINE hn::Vec<D> clamp(D d, hn::Vec<D> x, double low, double high) {
  return at_most(at_least(x, splat(d, low)), splat(d, high));
}

template <class D, std::size_t N>
HWY_INLINE hn::Vec<D> polynomial(D d, hn::Vec<D> x, const float (&ascending)[N]) {
  auto sum = hn::Set(d, ascending[N - 1]);
  PULSELINE_UNROLL
  for (std::size_t i = 2; i <= N; ++i) sum = hn::MulAdd(sum, x, hn::Set(d, ascending[N - i]));
  return sum;
}

/// x P(x^2) / Q(x^2), for a function that is flat to float precision beyond `limit`. The multipliers are the
/// bottleneck, so the sign is handled by bit operations, and Q has a leading 1 (not listed) and begins with
/// an add.
template <class D, std::size_t N>
HWY_INLINE hn::Vec<D> odd_rational(D d, hn::Vec<D> x, double limit, const float (&p)[N],
                                   const float (&q)[N - 1]) {
  const auto size = at_most(hn::Abs(x), splat(d, limit));
  const auto square = hn::Mul(size, size);
  auto below = hn::Add(square, hn::Set(d, q[N - 2]));
  PULSELINE_UNROLL
  for (std::size_t i = 3; i <= N; ++i) below = hn::MulAdd(below, square, hn::Set(d, q[N - i]));
  return hn::CopySignToAbs(hn::Div(hn::Mul(size, polynomial(d, square, p)), below), x);
}

// The coefficients below are minimax fits. In float32, tanh is within 3e-7 and erf within 6e-7.

template <class D>
HWY_INLINE hn::Vec<D> tanh_float(D d, hn::Vec<D> x) {
  return odd_rational(d, x, 7.9,
                      {1.15959225e+06F, 1.55998266e+05F, 4.15324805e+03F, 2.55886555e+01F, 1.79616641e-02F},
                      {1.15959238e+06F, 5.42528938e+05F, 3.03840312e+04F, 3.97506531e+02F});
}

template <class D>
HWY_INLINE hn::Vec<D> erf_float(D d, hn::Vec<D> x) {
  // By its limit the fit has passed 1, so that the result ends at 1 exactly.
  return clamp(
      d,
      odd_rational(d, x, 4.1,
                   {2.91158557e+04F, 4.83661319e+03F, 1.35263562e+03F, 9.43010799e+01F, 7.36123454e+00F,
                    5.45094060e-02F},
                   {2.58032552e+04F, 1.28874141e+04F, 2.91427091e+03F, 3.80508170e+02F, 2.94383577e+01F}),
      -1, 1);
}

template <class D>
HWY_INLINE hn::Vec<D> exp_float(D d, hn::Vec<D> x) {
  if constexpr (HWY_ARCH_WASM) {
    // No mode flushes denormals there, and masked scores would keep making them.
    constexpr double kLeastNormal = -87.3;
    const auto normal = unless_nan(x, hn::Exp(d, clamp(d, x, kLeastNormal, 100)));
    return hn::IfThenZeroElse(hn::Lt(x, splat(d, kLeastNormal)), normal);
  }
  return unless_nan(x, hn::Exp(d, clamp(d, x, -105, 100)));
}

/// The chance that a standard normal exceeds x >= 0, by Abramowitz and Stegun's 7.1.26.
template <class D>
HWY_INLINE hn::Vec<D> normal_tail_float(D d, hn::Vec<D> x) {
  const auto t = hn::Div(splat(d, 1), hn::MulAdd(x, splat(d, 0.3275911 / std::numbers::sqrt2), splat(d, 1)));
  const auto series =
      polynomial(d, t, {0.F, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F});
  return hn::Mul(hn::Mul(series, splat(d, 0.5)), exp_float(d, hn::Mul(hn::Mul(x, x), splat(d, -0.5))));
}

template <class D>
HWY_INLINE hn::Vec<D> log_float(D d, hn::Vec<D> x) {
  const auto infinity = splat(d, std::numeric_limits<double>::infinity());
  const auto ordinary = hn::And(hn::Gt(x, hn::Zero(d)), hn::Lt(x, infinity));
  // The square root is the logarithm of infinity, and NaN where the logarithm is.
  const auto special = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(infinity), hn::Sqrt(x));
  return hn::IfThenElse(ordinary, hn::Log(d, x), special);
}

/// Through exp, not tanh, so that small probabilities keep their relative accuracy.
template <class D>
HWY_INLINE hn::Vec<D> sigmoid_float(D d, hn::Vec<D> x) {
  return hn::Div(splat(d, 1), hn::Add(splat(d, 1), exp_float(d, hn::Neg(x))));
}

template <class D>
HWY_INLINE hn::Vec<D> softplus_float(D d, hn::Vec<D> x) {
  return hn::Add(at_least(x, hn::Zero(d)), hn::Log1p(d, exp_float(d, hn::Neg(hn::Abs(x)))));
}

/// The plain definition, a lane at a time: for float64's transcendental functions, and for rare ones.
template <class D>
HWY_NOINLINE hn::Vec<D> by_lanes(D d, hn::Vec<D> x, const Unary& function) {
  using T = hn::TFromD<D>;
  T lanes[kLanes<D>];
  hn::StoreU(x, d, lanes);
  for (T& lane : lanes) lane = static_cast<T>(function(lane));
  return hn::LoadU(d, lanes);
}

/// `function`, whose kind is K.
template <Unary::Kind K, class D>
HWY_INLINE hn::Vec<D> unary(D d, hn::Vec<D> x, const Unary& function = {K}) {
  using Kind = Unary::Kind;
  [[maybe_unused]] const auto one = splat(d, 1);
  // clang-format off
  if constexpr (K == Kind::Abs) return hn::Abs(x);
  else if constexpr (K == Kind::Neg) return hn::Neg(x);
  else if constexpr (K == Kind::Floor) return hn::Floor(x);
  else if constexpr (K == Kind::Ceil) return hn::Ceil(x);
  else if constexpr (K == Kind::Trunc) return hn::Trunc(x);
  else if constexpr (K == Kind::Square) return hn::Mul(x, x);
  else if constexpr (K == Kind::Sqrt) return hn::Sqrt(x);
  else if constexpr (K == Kind::Reciprocal) return hn::Div(one, x);
  else if constexpr (K == Kind::Relu) return at_least(x, hn::Zero(d));
  else if constexpr (K == Kind::LeakyRelu) return leak(x, splat(d, function.a));
  else if constexpr (K == Kind::Clip) return clamp(d, x, function.a, function.b);
  else if constexpr (K == Kind::HardSigmoid) return clamp(d, hn::MulAdd(x, splat(d, function.a), splat(d, function.b)), 0, 1);
  else if constexpr (K == Kind::HardSwish) return hn::Mul(x, clamp(d, hn::MulAdd(x, splat(d, 1. / 6), splat(d, 0.5)), 0, 1));
  else if constexpr (K == Kind::Softsign) return hn::Div(x, hn::Add(one, hn::Abs(x)));
  else if constexpr (sizeof(hn::TFromD<D>) == 8) return by_lanes(d, x, function);
  else if constexpr (K == Kind::Exp) return exp_float(d, x);
  else if constexpr (K == Kind::Log) return log_float(d, x);
  else if constexpr (K == Kind::Tanh) return tanh_float(d, x);
  else if constexpr (K == Kind::Sigmoid) return sigmoid_float(d, x);
  else if constexpr (K == Kind::Silu) return hn::Mul(x, sigmoid_float(d, x));
  else if constexpr (K == Kind::Erf) return erf_float(d, x);
  else if constexpr (K == Kind::Softplus) return softplus_float(d, x);
  else if constexpr (K == Kind::Mish) return hn::Mul(x, tanh_float(d, softplus_float(d, x)));
  // clang-format on
  else if constexpr (K == Kind::Gelu) {
    // From the tail, not from erf, whose error x would multiply.
    const auto size = hn::Abs(x);
    return hn::NegMulAdd(hn::Min(size, splat(d, 20)), normal_tail_float(d, size), at_least(x, hn::Zero(d)));
  } else if constexpr (K == Kind::GeluTanh) {
    constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    const auto slope = hn::MulAdd(hn::Mul(x, x), splat(d, kScale * 0.044715), splat(d, kScale));
    return hn::Mul(x, sigmoid_float(d, hn::Mul(x, slope)));
  } else if constexpr (K == Kind::Elu) {
    const auto below = hn::Mul(splat(d, function.a), hn::Expm1(d, clamp(d, x, -20, 0)));
    return hn::Mul(splat(d, function.b), hn::IfThenElse(hn::Lt(x, hn::Zero(d)), below, x));
  } else {
    return by_lanes(d, x, function);
  }
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
