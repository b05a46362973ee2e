// A tile one vector wide needs a broadcast for every multiply-add, and the loads cannot keep up. So a group
// of 2 or 4 inputs is broadcast at once, and meets as many rows of weights, which hold its diagonals: lane i
// of diagonal s adds input i % group to output i ^ s. Exchanging the lanes back, once, completes the sums.
// Highway compiles this file once for each instruction set.

#if defined(PULSELINE_GROUPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_GROUPS_INL_H_
#undef PULSELINE_GROUPS_INL_H_
#else
#define PULSELINE_GROUPS_INL_H_
#endif

#include "ops/kernels/products/tile-inl.h"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// The vectors that hold a group's diagonals, for outputs that fill a D. A group of 4 needs them twice as
/// wide.
template <int Group, class D>
using DiagonalsTag = hn::CappedTag<float, Group / 2 * kLanes<D>>;

template <class D>
HWY_INLINE hn::Vec<D> join_pair(D d, hn::Vec<D> straight, hn::Vec<D> crossed) {
  return hn::Add(straight, hn::Reverse2(d, crossed));
}

/// From the four diagonals of a row to two, side by side.
template <class Vector>
HWY_INLINE Vector fold_quad(const Vector (&diagonals)[2]) {
  return hn::Add(diagonals[0], hn::Shuffle1032(diagonals[1]));
}

template <int Group, class D>
HWY_INLINE hn::Vec<D> join_diagonals(D d, const hn::Vec<DiagonalsTag<Group, D>> (&diagonals)[2]) {
  if constexpr (Group == 2) {
    return join_pair(d, diagonals[0], diagonals[1]);
  } else {
    const auto pair = fold_quad(diagonals);
    return join_pair(d, hn::LowerHalf(d, pair), hn::UpperHalf(d, pair));
  }
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
