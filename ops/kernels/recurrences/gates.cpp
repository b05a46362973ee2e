#include "ops/kernels/recurrences/gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/recurrences/gates.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// A gate needs only absolute accuracy, and tanh has half the latency of exp.
template <class D>
HWY_INLINE hn::Vec<D> gate(D d, hn::Vec<D> x) {
  const auto half = splat(d, 0.5);
  return hn::MulAdd(unary<Unary::Kind::Tanh>(d, hn::Mul(x, half)), half, half);
}

template <class T>
void lstm_gates(const T* gates, T* hidden, T* cell, Index rows, Index size) {
  const hn::ScalableTag<T> d;
  for (; rows > 0; --rows, gates += 4 * size, hidden += size, cell += size) {
    for (Index i = 0; i < size; i += kLanes<decltype(d)>) {
      const auto block = [&](Index n) HWY_ATTR { return hn::LoadU(d, gates + n * size + i); };
      const auto candidate = hn::Mul(gate(d, block(0)), unary<Unary::Kind::Tanh>(d, block(3)));
      const auto kept = hn::MulAdd(gate(d, block(2)), hn::LoadU(d, cell + i), candidate);
      store_within(d, kept, cell + i, size - i);
      store_within(d, hn::Mul(gate(d, block(1)), unary<Unary::Kind::Tanh>(d, kept)), hidden + i, size - i);
    }
  }
}

template <class D, class T>
HWY_INLINE void gru_rows(D d, const T* from_input, Index input_stride, const T* from_hidden, T* hidden,
                         Index rows, Index size) {
  for (; rows > 0; --rows, from_input += input_stride, from_hidden += 3 * size, hidden += size) {
    for (Index i = 0; i < size; i += kLanes<D>) {
      const auto x = [&](Index n) HWY_ATTR { return hn::LoadU(d, from_input + n * size + i); };
      const auto h = [&](Index n) HWY_ATTR { return hn::LoadU(d, from_hidden + n * size + i); };
      const auto update = gate(d, hn::Add(x(0), h(0)));
      const auto candidate =
          unary<Unary::Kind::Tanh>(d, hn::MulAdd(gate(d, hn::Add(x(1), h(1))), h(2), x(2)));
      const auto change = hn::Sub(hn::LoadU(d, hidden + i), candidate);
      store_within(d, hn::MulAdd(update, change, candidate), hidden + i, size - i);
    }
  }
}

template <class T>
void gru_gates(const T* from_input, Index input_stride, const T* from_hidden, T* hidden, Index rows,
               Index size) {
  // A load wider than the store that it follows would stall, and a tiny cell does little else.
  if (size <= 4)
    return gru_rows(hn::CappedTag<T, 4>(), from_input, input_stride, from_hidden, hidden, rows, size);
  gru_rows(hn::ScalableTag<T>(), from_input, input_stride, from_hidden, hidden, rows, size);
}

template <class T>
GateKernels<T> find_gates() {
  return {&lstm_gates<T>, &gru_gates<T>};
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
GateKernels<T> gate_kernels() {
  return PULSELINE_DISPATCH(find_gates<T>)();
}

template GateKernels<float> gate_kernels();
template GateKernels<double> gate_kernels();

}  // namespace pl
#endif
