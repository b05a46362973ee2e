#include "ops/kernels/normalise.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/normalise.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// The sum of `term(i)` for i below `count`. Four partial sums hide the latency of an addition.
template <class D, class Term>
HWY_INLINE hn::Vec<D> sum_terms(D d, Index count, const Term& term) {
  hn::Vec<D> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    PULSELINE_UNROLL
    for (int k = 0; k < 4; ++k) sums[k] = hn::Add(sums[k], term(i + k));
  }
  for (; i < count; ++i) sums[0] = hn::Add(sums[0], term(i));
  return hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
}

/// In every lane, the sum of `size` elements. `value(i)` is the vector that begins at element i.
template <class D, class Value>
HWY_INLINE hn::Vec<D> sum_run(D d, Index size, const Value& value) {
  const Index whole = size / kLanes<D>;
  auto sum = sum_terms(d, whole, [&](Index i) HWY_ATTR { return value(i * kLanes<D>); });
  if (const Index left = size % kLanes<D>; left > 0)
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(d, left), value(size - left)));
  return hn::SumOfLanes(d, sum);
}

template <class D, class T>
HWY_INLINE hn::Vec<D> greatest_of_run(D d, const T* input, Index size) {
  auto greatest = hn::Set(d, -std::numeric_limits<T>::infinity());
  Index i = 0;
  for (; i + kLanes<D> <= size; i += kLanes<D>) greatest = hn::Max(greatest, hn::LoadU(d, input + i));
  if (i < size)
    greatest = hn::IfThenElse(hn::FirstN(d, size - i), hn::Max(greatest, hn::LoadU(d, input + i)), greatest);
  return hn::MaxOfLanes(d, greatest);
}

template <class T, bool Centres>
void standardise(const NormalisedRuns<T>& shared_runs, const T* input, T* output, Index count) {
  const hn::ScalableTag<T> d;
  const NormalisedRuns<T> runs = shared_runs;
  const auto size = hn::Set(d, static_cast<T>(runs.size));
  for (; count > 0; --count, input += runs.size, output += runs.size) {
    const auto given = [&](Index i) HWY_ATTR { return hn::LoadU(d, input + i); };
    // The variance comes from a second pass, since mean(x * x) - mean(x)^2 cancels where the mean is large.
    const auto mean = Centres ? hn::Div(sum_run(d, runs.size, given), size) : hn::Zero(d);
    const auto centred = [&](Index i) HWY_ATTR { return Centres ? hn::Sub(given(i), mean) : given(i); };
    const auto squares =
        sum_run(d, runs.size, [&](Index i) HWY_ATTR { return hn::Mul(centred(i), centred(i)); });
    const auto gain =
        hn::Div(splat(d, 1), hn::Sqrt(hn::Add(hn::Div(squares, size), hn::Set(d, runs.epsilon))));
    generate(d, output, runs.size, [&](Index i) HWY_ATTR {
      return hn::MulAdd(hn::Mul(centred(i), gain), hn::LoadU(d, runs.scales + i),
                        hn::LoadU(d, runs.shifts + i));
    });
  }
}

template <class T, bool TakesLogarithm>
void softmax_runs(const NormalisedRuns<T>& runs, const T* input, T* output, Index count) {
  const hn::ScalableTag<T> d;
  const Index size = runs.size;
  // Each pass covers all the runs, so that short ones still fill the vectors of the exponential.
  for (Index at = 0; at < count * size; at += size) {
    const auto greatest = greatest_of_run(d, input + at, size);
    generate(d, output + at, size,
             [&](Index i) HWY_ATTR { return hn::Sub(hn::LoadU(d, input + at + i), greatest); });
  }
  const auto power = [&](Index i) HWY_ATTR { return unary<Unary::Kind::Exp>(d, hn::LoadU(d, output + i)); };
  if constexpr (!TakesLogarithm) generate(d, output, count * size, power);
  for (Index at = 0; at < count * size; at += size) {
    const auto held = [&](Index i) HWY_ATTR { return hn::LoadU(d, output + at + i); };
    if constexpr (TakesLogarithm) {
      const auto total = sum_run(d, size, [&](Index i) HWY_ATTR { return power(at + i); });
      const auto logarithm = hn::Set(d, std::log(hn::GetLane(total)));
      generate(d, output + at, size, [&](Index i) HWY_ATTR { return hn::Sub(held(i), logarithm); });
    } else {
      const auto total = sum_run(d, size, held);
      generate(d, output + at, size, [&](Index i) HWY_ATTR { return hn::Div(held(i), total); });
    }
  }
}

template <class T>
void sum_axis(const T* input, T* output, Index outer, Index size, Index inner, T divisor) {
  const hn::ScalableTag<T> d;
  for (; outer > 0; --outer, input += size * inner, output += inner) {
    if (inner == 1) {
      *output =
          hn::GetLane(sum_run(d, size, [&](Index i) HWY_ATTR { return hn::LoadU(d, input + i); })) / divisor;
      continue;
    }
    generate(d, output, inner, [&](Index i) HWY_ATTR {
      const auto row = [&](Index k) HWY_ATTR { return hn::LoadU(d, input + k * inner + i); };
      return hn::Div(sum_terms(d, size, row), hn::Set(d, divisor));
    });
  }
}

template <class T>
NormaliseKernel<T> find_normalise(Normalisation kind) {
  switch (kind) {
    case Normalisation::Layer: return &standardise<T, true>;
    case Normalisation::Rms: return &standardise<T, false>;
    case Normalisation::Softmax: return &softmax_runs<T, false>;
    default: return &softmax_runs<T, true>;
  }
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
NormaliseKernel<T> normalise_kernel(Normalisation kind) {
  return PULSELINE_DISPATCH(find_normalise<T>)(kind);
}
template <class T>
AxisSumKernel<T> axis_sum_kernel() {
  return PULSELINE_DISPATCH(sum_axis<T>);
}

template NormaliseKernel<float> normalise_kernel(Normalisation);
template NormaliseKernel<double> normalise_kernel(Normalisation);
template AxisSumKernel<float> axis_sum_kernel();
template AxisSumKernel<double> axis_sum_kernel();

}  // namespace pl
#endif
