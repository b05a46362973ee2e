#include "ops/kernels/recurrences/linear.h"

#include "pulse/run/faint.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/recurrences/linear.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Vec<D> log_add_exp(D d, hn::Vec<D> x, hn::Vec<D> y) {
  // Equal infinities have no difference. Beyond a gap of 80 the lesser term is lost in any sum.
  const auto gap = hn::IfThenZeroElse(hn::Eq(x, y), hn::Abs(hn::Sub(x, y)));
  const auto share = hn::Exp(d, hn::Neg(hn::Min(gap, splat(d, 80))));
  return unless_nan(gap, hn::Add(hn::Max(x, y), hn::Log1p(d, share)));
}

template <LinearForm Form, class D, class T>
HWY_INLINE hn::Vec<D> next_state(D d, const LinearRun<T>& run, Index i) {
  const auto a = hn::LoadU(d, run.a.numbers + i);
  const auto b = hn::LoadU(d, run.b.numbers + i);
  const auto h = hn::LoadU(d, run.state + i);
  if constexpr (Form == LinearForm::Plain) {
    return hn::MulAdd(a, h, b);
  } else if constexpr (Form == LinearForm::Change) {
    return hn::Add(h, hn::MulAdd(a, h, b));
  } else if constexpr (Form == LinearForm::Coupled) {
    const auto partner = hn::GatherIndex(d, run.state, hn::LoadU(hn::RebindToSigned<D>(), run.partners + i));
    return hn::MulAdd(a, h, hn::MulAdd(hn::LoadU(d, run.c.numbers + i), partner, b));
  } else {
    return log_add_exp(d, hn::Add(a, h), b);
  }
}

template <LinearForm Form, class T>
Index run_linear(const LinearRun<T>& first, Index frames) {
  const hn::ScalableTag<T> d;
  constexpr Index kStep = kLanes<decltype(d)>;
  LinearRun<T> run = first;
  for (Index frame = 1;; ++frame) {
    // x - x has no bit set unless x is NaN or infinite.
    auto ruin = hn::Zero(d);
    Index i = 0;
    for (; i + kStep <= run.size; i += kStep) {
      const auto next = next_state<Form>(d, run, i);
      hn::StoreU(next, d, run.output + i);
      ruin = hn::Or(ruin, hn::Sub(next, next));
    }
    if (i < run.size) {
      const auto next = next_state<Form>(d, run, i);
      store_first(d, next, run.output + i, run.size - i);
      ruin = hn::Or(ruin, hn::IfThenElseZero(hn::FirstN(d, run.size - i), hn::Sub(next, next)));
    }
    flush_faint(run.output, run.size);
    if (frame == frames || !hn::AllTrue(d, hn::Eq(ruin, ruin))) return frame;
    run.state = run.output;
    run.output += run.output_stride;
    run.a.numbers += run.a.stride;
    run.b.numbers += run.b.stride;
    run.c.numbers += run.c.stride;
  }
}

template <class T>
LinearKernel<T> find_linear(LinearForm form) {
  switch (form) {
    case LinearForm::Plain: return &run_linear<LinearForm::Plain, T>;
    case LinearForm::Change: return &run_linear<LinearForm::Change, T>;
    case LinearForm::Coupled: return &run_linear<LinearForm::Coupled, T>;
    default: return &run_linear<LinearForm::Log, T>;
  }
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
LinearKernel<T> linear_kernel(LinearForm form) {
  return PULSELINE_DISPATCH(find_linear<T>)(form);
}

template LinearKernel<float> linear_kernel(LinearForm);
template LinearKernel<double> linear_kernel(LinearForm);

}  // namespace pl
#endif
