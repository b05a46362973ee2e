// The elementwise functions that no other kernel applies: trigonometry, powers and a few rare ones. They are
// apart from math-inl.h so that the products need not compile them. Highway compiles this file once for each
// instruction set.

#if defined(PULSELINE_RARE_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_RARE_MATH_INL_H_
#undef PULSELINE_RARE_MATH_INL_H_
#else
#define PULSELINE_RARE_MATH_INL_H_
#endif

#include "ops/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// `fast` in the lanes where |x| is within `limit`, and the plain definition in the others. A lane's bits do
/// not depend on its neighbours.
template <class D>
HWY_INLINE hn::Vec<D> within(D d, hn::Vec<D> x, double limit, hn::Vec<D> fast, const Unary& function) {
  const auto is_within = hn::Le(hn::Abs(x), splat(d, limit));
  if (HWY_LIKELY(hn::AllTrue(d, is_within))) return fast;
  return hn::IfThenElse(is_within, fast, by_lanes(d, x, function));
}

/// Any `function`, whose kind is K.
template <Unary::Kind K, class D>
HWY_INLINE hn::Vec<D> any_unary(D d, hn::Vec<D> x, const Unary& function) {
  using Kind = Unary::Kind;
  // Further out, taking multiples of pi off in float32 loses too many bits, above all without FMA.
  [[maybe_unused]] constexpr double kWidestAngle = 8192;
  [[maybe_unused]] const auto one = splat(d, 1);
  [[maybe_unused]] const auto a = splat(d, function.a);
  [[maybe_unused]] const auto b = splat(d, function.b);
  [[maybe_unused]] const auto up_to = [&](double limit, const auto& fast) HWY_ATTR {
    return within(d, x, limit, fast(clamp(d, x, -limit, limit)), function);
  };
  using V = hn::Vec<D>;
  // clang-format off
  if constexpr (K == Kind::Sign) return hn::IfThenElse(hn::Gt(hn::Abs(x), hn::Zero(d)), hn::CopySignToAbs(one, x), x);
  else if constexpr (K == Kind::Round && HWY_TARGET != HWY_SCALAR) return hn::Round(x);
  else if constexpr (K == Kind::IsNan) return hn::IfThenZeroElse(hn::Eq(x, x), one);
  else if constexpr (K == Kind::Affine) return hn::Add(hn::Mul(a, x), b);
  else if constexpr (K == Kind::Threshold) return hn::IfThenElseZero(hn::Gt(x, a), x);
  else if constexpr (K < Kind::Sin || sizeof(hn::TFromD<D>) == 8) return unary<K>(d, x, function);
  else if constexpr (K == Kind::ScaledTanh) return hn::Mul(a, tanh_float(d, hn::Mul(b, x)));
  else if constexpr (K == Kind::Sin) return up_to(kWidestAngle, [d](V v) HWY_ATTR { return hn::Sin(d, v); });
  else if constexpr (K == Kind::Cos) return up_to(kWidestAngle, [d](V v) HWY_ATTR { return hn::Cos(d, v); });
  else if constexpr (K == Kind::Tan) return up_to(100, [d](V v) HWY_ATTR { return hn::Div(hn::Sin(d, v), hn::Cos(d, v)); });
  else if constexpr (K == Kind::Asin) return up_to(1, [d](V v) HWY_ATTR { return hn::Asin(d, v); });
  else if constexpr (K == Kind::Acos) return up_to(1, [d](V v) HWY_ATTR { return hn::Acos(d, v); });
  else if constexpr (K == Kind::Atan) return up_to(1e30, [d](V v) HWY_ATTR { return hn::Atan(d, v); });
  else if constexpr (K == Kind::Sinh) return up_to(80, [d](V v) HWY_ATTR { return hn::Sinh(d, v); });
  else if constexpr (K == Kind::Asinh) return up_to(1e30, [d](V v) HWY_ATTR { return hn::Asinh(d, v); });
  else if constexpr (K == Kind::Atanh) return up_to(1 - 0x1p-24, [d](V v) HWY_ATTR { return hn::Atanh(d, v); });
  // clang-format on
  else if constexpr (K == Kind::Cosh) {
    return up_to(80, [d](V v) HWY_ATTR {
      const auto power = hn::Exp(d, hn::Abs(v));
      return hn::MulAdd(power, splat(d, 0.5), hn::Div(splat(d, 0.5), power));
    });
  } else {
    static_assert(K == Kind::Acosh);
    const auto not_a_number = splat(d, std::numeric_limits<double>::quiet_NaN());
    return up_to(1e30, [&](V v) HWY_ATTR {
      return hn::IfThenElse(hn::Lt(v, one), not_a_number, hn::Acosh(d, hn::Max(one, v)));
    });
  }
}

#if HWY_HAVE_FLOAT64
/// x to the power y, for float32 numbers in a vector of float64. The exponential multiplies the logarithm's
/// error by up to 88, which would cost float32 two digits.
template <class D>
HWY_INLINE hn::Vec<D> wide_power(D d, hn::Vec<D> x, hn::Vec<D> y) {
  const auto zero = hn::Zero(d);
  const auto size = hn::Abs(x);
  const auto is_zero = hn::Eq(size, zero);
  const auto exponent = hn::Mul(y, hn::Log(d, hn::IfThenElse(is_zero, splat(d, 1), size)));
  const auto power = hn::IfThenZeroElse(is_zero, hn::Exp(d, clamp(d, exponent, -120, 100)));
  const auto half = hn::Mul(y, splat(d, 0.5));
  const auto is_whole = hn::Eq(hn::Floor(y), y);
  const auto is_odd = hn::AndNot(hn::Eq(hn::Floor(half), half), is_whole);
  auto result = hn::IfThenElse(is_odd, hn::CopySignToAbs(power, x), power);

  const auto is_finite = hn::Lt(hn::Add(size, hn::Abs(y)), splat(d, 1e39));
  const auto has_base =
      hn::Or(hn::Gt(x, zero), hn::Or(hn::And(hn::Lt(x, zero), is_whole), hn::And(is_zero, hn::Gt(y, zero))));
  const auto is_usual = hn::And(is_finite, has_base);
  if (HWY_LIKELY(hn::AllTrue(d, is_usual))) return result;
  double bases[kLanes<D>];
  double exponents[kLanes<D>];
  hn::StoreU(x, d, bases);
  hn::StoreU(y, d, exponents);
  for (Index i = 0; i < kLanes<D>; ++i) bases[i] = apply(Binary::Pow, bases[i], exponents[i]);
  return hn::IfThenElse(is_usual, result, hn::LoadU(d, bases));
}
#endif

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
