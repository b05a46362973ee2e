#include "ops/kernels/elementwise.h"

#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/rare_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

template <class T, Unary::Kind K>
void map_unary(const Unary& shared_function, const T* input, T* output, Index count) {
  const hn::ScalableTag<T> d;
  const Unary function = shared_function;  // A local copy stays in registers across the stores.
  generate(d, output, count,
           [&](Index i) HWY_ATTR { return any_unary<K>(d, hn::LoadU(d, input + i), function); });
}

template <class T, std::size_t... K>
UnaryKernel<T> choose_unary(Unary::Kind kind, std::index_sequence<K...> /*all kinds*/) {
  constexpr std::array<UnaryKernel<T>, sizeof...(K)> kKernels{&map_unary<T, static_cast<Unary::Kind>(K)>...};
  return kKernels[static_cast<std::size_t>(kind)];
}

template <Binary F, class D>
HWY_INLINE hn::Vec<D> binary(D d, hn::Vec<D> x, hn::Vec<D> y) {
  // clang-format off
  if constexpr (F == Binary::Add) return hn::Add(x, y);
  else if constexpr (F == Binary::Sub) return hn::Sub(x, y);
  else if constexpr (F == Binary::Mul) return hn::Mul(x, y);
  else if constexpr (F == Binary::Div) return hn::Div(x, y);
  else if constexpr (F == Binary::Min) return unless_nan(y, at_most(x, y));
  else if constexpr (F == Binary::Max) return unless_nan(y, at_least(x, y));
  else if constexpr (F == Binary::PRelu) return leak(x, y);
  else if constexpr (F == Binary::Equal) return hn::IfThenElseZero(hn::Eq(x, y), splat(d, 1));
  else if constexpr (F == Binary::Less) return hn::IfThenElseZero(hn::Lt(x, y), splat(d, 1));
  else return hn::IfThenElseZero(hn::Le(x, y), splat(d, 1));
  // clang-format on
}

template <class T, Binary F>
void map_binary(Rows<T> x, Rows<T> y, T* output, Index output_stride, Index rows, Index columns) {
  const hn::ScalableTag<T> d;
  for (; rows > 0; --rows, x.data += x.row_stride, y.data += y.row_stride, output += output_stride) {
    if constexpr (F < Binary::Pow) {
      const auto first_x = hn::Set(d, *x.data);
      const auto first_y = hn::Set(d, *y.data);
      generate(d, output, columns, [&](Index i) HWY_ATTR {
        return binary<F>(d, x.repeats ? first_x : hn::LoadU(d, x.data + i),
                         y.repeats ? first_y : hn::LoadU(d, y.data + i));
      });
// Emulated vectors would be no faster, and narrow an infinity to a finite number.
#if HWY_HAVE_FLOAT64 && HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR
    } else if constexpr (F == Binary::Pow && sizeof(T) == 4) {
      const hn::ScalableTag<double> wide;
      const hn::Rebind<float, decltype(wide)> half;
      const auto widened = [&](Rows<T> operand, Index i) HWY_ATTR {
        return operand.repeats ? hn::Set(wide, *operand.data)
                               : hn::PromoteTo(wide, hn::LoadU(half, operand.data + i));
      };
      generate(half, output, columns, [&](Index i) HWY_ATTR {
        return hn::DemoteTo(half, wide_power(wide, widened(x, i), widened(y, i)));
      });
#endif
    } else {
      for (Index i = 0; i < columns; ++i) {
        output[i] = static_cast<T>(apply(F, x.data[x.repeats ? 0 : i], y.data[y.repeats ? 0 : i]));
      }
    }
  }
}

template <class T, std::size_t... F>
BinaryKernel<T> choose_binary(Binary function, std::index_sequence<F...> /*all functions*/) {
  constexpr std::array<BinaryKernel<T>, sizeof...(F)> kKernels{&map_binary<T, static_cast<Binary>(F)>...};
  return kKernels[static_cast<std::size_t>(function)];
}

template <int Vectors, class D, class T>
HWY_INLINE void sum_vectors(D d, std::span<const T* const> terms, T* output, Index at, Index count) {
  hn::Vec<D> sums[Vectors];
  PULSELINE_UNROLL
  for (int v = 0; v < Vectors; ++v) sums[v] = hn::LoadU(d, terms[0] + at + v * kLanes<D>);
  for (const T* term : terms.subspan(1)) {
    PULSELINE_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] = hn::Add(sums[v], hn::LoadU(d, term + at + v * kLanes<D>));
  }
  PULSELINE_UNROLL
  for (int v = 0; v < Vectors; ++v) store_within(d, sums[v], output + at + v * kLanes<D>, count - at);
}

template <class T>
void sum(std::span<const T* const> terms, T* output, Index count) {
  const hn::ScalableTag<T> d;
  constexpr Index kStep = kLanes<decltype(d)>;
  Index at = 0;
  for (; at + 8 * kStep <= count; at += 8 * kStep) sum_vectors<8>(d, terms, output, at, count);
  for (; at < count; at += kStep) sum_vectors<1>(d, terms, output, at, count);
}

using UnaryKinds = std::make_index_sequence<static_cast<std::size_t>(Unary::Kind::Threshold) + 1>;
using BinaryFunctions = std::make_index_sequence<static_cast<std::size_t>(Binary::BitXor) + 1>;

template <class T>
UnaryKernel<T> find_unary(Unary::Kind kind) {
  return choose_unary<T>(kind, UnaryKinds());
}
template <class T>
BinaryKernel<T> find_binary(Binary function) {
  return choose_binary<T>(function, BinaryFunctions());
}
template <class T>
SumKernel<T> find_sum() {
  return &sum<T>;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
UnaryKernel<T> unary_kernel(Unary::Kind kind) {
  return PULSELINE_DISPATCH(find_unary<T>)(kind);
}
template <class T>
BinaryKernel<T> binary_kernel(Binary function) {
  return PULSELINE_DISPATCH(find_binary<T>)(function);
}
template <class T>
SumKernel<T> sum_kernel() {
  return PULSELINE_DISPATCH(find_sum<T>)();
}

template UnaryKernel<float> unary_kernel(Unary::Kind);
template UnaryKernel<double> unary_kernel(Unary::Kind);
template BinaryKernel<float> binary_kernel(Binary);
template BinaryKernel<double> binary_kernel(Binary);
template SumKernel<float> sum_kernel();
template SumKernel<double> sum_kernel();

}  // namespace pl
#endif
