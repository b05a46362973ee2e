// Vector helpers that the kernels share. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_VECTOR_INL_H_
#undef PULSELINE_VECTOR_INL_H_
#else
#define PULSELINE_VECTOR_INL_H_
#endif

#include <hwy/highway.h>

#include "engine/shape.h"

#ifndef PULSELINE_UNROLL
#define PULSELINE_UNROLL _Pragma("GCC unroll 16")
#endif

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// No target that the kernels are built for has vectors of unknown length.
template <class D>
constexpr Index kLanes = static_cast<Index>(hn::MaxLanes(D()));

/// Stores the first `count` lanes, fewer than all, by halves: a masked store is slow on some CPUs.
template <class D>
HWY_INLINE void store_first(D /*d*/, [[maybe_unused]] hn::Vec<D> v, [[maybe_unused]] hn::TFromD<D>* to,
                            [[maybe_unused]] Index count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kLanes < D >> 1) {
    const hn::Half<D> half;
    constexpr Index kHalf = kLanes<D> / 2;
    if (count < kHalf) return store_first(half, hn::LowerHalf(half, v), to, count);
    hn::StoreU(hn::LowerHalf(half, v), half, to);
    if (count > kHalf) store_first(half, hn::UpperHalf(half, v), to + kHalf, count - kHalf);
  }
#endif
}

/// Stores as many lanes as there is `room` for.
template <class D>
HWY_INLINE void store_within(D d, hn::Vec<D> v, hn::TFromD<D>* to, Index room) {
  if (HWY_LIKELY(room >= kLanes<D>)) return hn::StoreU(v, d, to);
  store_first(d, v, to, room);
}

/// Fills `count` elements from `value(i)`, the vector that begins at element i. The tail goes through the
/// same operations as the rest, so an element's bits do not depend on where it falls.
template <class D, class Value>
HWY_INLINE void generate(D d, hn::TFromD<D>* to, Index count, const Value& value) {
  Index i = 0;
  for (; i + kLanes<D> <= count; i += kLanes<D>) hn::StoreU(value(i), d, to + i);
  if (i < count) store_first(d, value(i), to + i, count - i);
}

/// On x86 and in WebAssembly, Min and Max keep a NaN in their second operand. Elsewhere they drop it.
constexpr bool kMinKeepsNan = (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) || HWY_TARGET == HWY_WASM;

/// These two keep a NaN in `x`.
template <class V>
HWY_INLINE V at_most(V x, V bound) {
  return kMinKeepsNan ? hn::Min(bound, x) : hn::IfThenElse(hn::Lt(bound, x), bound, x);
}
template <class V>
HWY_INLINE V at_least(V x, V bound) {
  return kMinKeepsNan ? hn::Max(bound, x) : hn::IfThenElse(hn::Gt(bound, x), bound, x);
}

/// x, or slope * x below zero.
template <class V>
HWY_INLINE V leak(V x, V slope) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(hn::DFromV<V>())), hn::Mul(x, slope), x);
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
