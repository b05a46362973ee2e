#include "ops/kernels/recurrences/adaptation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/recurrences/adaptation.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

template <class T>
typename AdaptationKernels<T>::Sums measure(const T* taps, const T* x, Index count) {
  const hn::ScalableTag<T> d;
  constexpr Index kStep = kLanes<decltype(d)>;
  // Several sums of each kind hide the latency.
  constexpr int kChains = 4;
  hn::Vec<decltype(d)> estimates[kChains], energies[kChains];
  PULSELINE_UNROLL
  for (int c = 0; c < kChains; ++c) estimates[c] = energies[c] = hn::Zero(d);
  Index at = 0;
  for (; at + kChains * kStep <= count; at += kChains * kStep) {
    PULSELINE_UNROLL
    for (int c = 0; c < kChains; ++c) {
      const auto input = hn::LoadU(d, x + at + c * kStep);
      estimates[c] = hn::MulAdd(input, hn::LoadU(d, taps + at + c * kStep), estimates[c]);
      energies[c] = hn::MulAdd(input, input, energies[c]);
    }
  }
  auto estimate = hn::Add(hn::Add(estimates[0], estimates[1]), hn::Add(estimates[2], estimates[3]));
  auto energy = hn::Add(hn::Add(energies[0], energies[1]), hn::Add(energies[2], energies[3]));
  for (; at < count; at += kStep) {
    const auto inside = hn::FirstN(d, count - at < kStep ? count - at : kStep);
    const auto input = hn::IfThenElseZero(inside, hn::LoadU(d, x + at));
    estimate = hn::MulAdd(input, hn::IfThenElseZero(inside, hn::LoadU(d, taps + at)), estimate);
    energy = hn::MulAdd(input, input, energy);
  }
  return {hn::GetLane(hn::SumOfLanes(d, estimate)), hn::GetLane(hn::SumOfLanes(d, energy))};
}

template <class T>
void adapt(T* taps, const T* x, T gain, Index count) {
  const hn::ScalableTag<T> d;
  const auto gains = hn::Set(d, gain);
  generate(d, taps, count,
           [&](Index i) HWY_ATTR { return hn::MulAdd(gains, hn::LoadU(d, x + i), hn::LoadU(d, taps + i)); });
}

template <class T>
AdaptationKernels<T> find_adaptation_kernels() {
  return {&measure<T>, &adapt<T>};
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
AdaptationKernels<T> adaptation_kernels() {
  return PULSELINE_DISPATCH(find_adaptation_kernels<T>)();
}

template AdaptationKernels<float> adaptation_kernels();
template AdaptationKernels<double> adaptation_kernels();

}  // namespace pl
#endif
