// The inner loop of the matrix products. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_TILE_INL_H_
#undef PULSELINE_TILE_INL_H_
#else
#define PULSELINE_TILE_INL_H_
#endif

#include <algorithm>
#include <cstring>

#include "ops/kernels/products/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3);

/// The tallest tile of V vectors whose sums, weights and row pointers all fit in registers.
/// WebAssembly has no fused multiply-add, so each product needs a register too, and V8 loads all of a step's
/// operands before it uses any. There a tile of more than 8 sums spills, and runs at half the speed.
constexpr int tallest(int vectors) {
  return HWY_ARCH_WASM ? std::min(6, 8 / vectors) : std::min(8, (kHas32Registers ? 24 : 12) / vectors);
}

/// Vectors of at most 256 bits, for outputs too narrow to fill more.
template <class T>
using NarrowTag = hn::CappedTag<T, 32 / sizeof(T)>;

/// The `Group` elements at `input`, repeated across a vector.
template <int Group, class D, class T>
HWY_INLINE hn::Vec<D> repeat(D d, const T* input) {
  if constexpr (Group == 1) {
    return hn::Set(d, *input);
  } else if constexpr (Group == 4) {
    return hn::LoadDup128(d, input);
  } else {
    static_assert(Group * sizeof(T) == sizeof(double));
    double both = 0;
    std::memcpy(&both, input, sizeof both);
    return hn::BitCast(d, hn::Set(hn::Repartition<double, D>(), both));
  }
}

/// sum + x * weight, in the sum's own register. Left to itself, GCC moves the sums of an unrolled tile
/// about until 16 registers are too few.
template <class V>
HWY_INLINE V add_product(V sum, V x, V weight) {
#if HWY_TARGET == HWY_AVX2
  if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
    auto raw = sum.raw;
    asm volatile("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(x.raw), "x"(weight.raw));
    return V{raw};
  }
#endif
  return hn::MulAdd(x, weight, sum);
}

/// Each of R rows of input meets the next V vectors of weights.
template <int Group = 1, int R, int V, class D, class T>
HWY_INLINE void accumulate(D d, hn::Vec<D> (&sums)[R][V], const T* input, Index row_stride,
                           const T* weights) {
  // Whichever side is shorter stays in registers while the other goes by.
  if constexpr (R >= V) {
    hn::Vec<D> weight[V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) weight[v] = hn::Load(d, weights + v * kLanes<D>);
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      const auto x = repeat<Group>(d, input + r * row_stride);
      PULSELINE_UNROLL
      for (int v = 0; v < V; ++v) {
        sums[r][v] = R == 1 ? hn::MulAdd(x, weight[v], sums[r][v]) : add_product(sums[r][v], x, weight[v]);
      }
    }
  } else {
    hn::Vec<D> x[R];
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) x[r] = repeat<Group>(d, input + r * row_stride);
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) {
      const auto weight = hn::Load(d, weights + v * kLanes<D>);
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r) sums[r][v] = hn::MulAdd(x[r], weight, sums[r][v]);
    }
  }
}

/// Rows that are whole frames of `Channels`. With that known, the loop is gone and every address is a
/// constant offset from one pointer, which matters when a run is only a few dozen cycles of work.
template <int Channels, int Group = 1, int R, int V, class D, class T>
HWY_INLINE void accumulate_frames(D d, hn::Vec<D> (&sums)[R][V], const T* input, const T* weights) {
  asm("" : "+r"(input));  // Or the compiler works out every offset beforehand, and keeps them on the stack.
  PULSELINE_UNROLL
  for (int k = 0; k < Channels / Group; ++k) {
    accumulate<Group>(d, sums, input + k * Group, Channels, weights + k * V * kLanes<D>);
  }
}

template <int R, int V, class D, class T>
HWY_INLINE void start_from_bias(D d, hn::Vec<D> (&sums)[R][V], const T* bias) {
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) {
    const auto start = hn::Load(d, bias + v * kLanes<D>);
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) sums[r][v] = start;
  }
}

/// Adds a run of `depth` inputs of one row. Its multiply-adds would wait on one another, so they take turns
/// among several chains.
template <int Chains, int V, class D, class T>
HWY_INLINE void accumulate_in_chains(D d, hn::Vec<D> (&chains)[Chains][1][V], const T* input, Index depth,
                                     const T* weights) {
  constexpr int kRound = 2 * Chains;
  constexpr Index kWidth = V * kLanes<D>;
  for (; depth >= kRound; depth -= kRound, input += kRound, weights += kRound * kWidth) {
    PULSELINE_UNROLL
    for (int k = 0; k < kRound; ++k) accumulate(d, chains[k % Chains], input + k, 0, weights + k * kWidth);
  }
  PULSELINE_UNROLL
  for (int k = 0; k < kRound - 1; ++k) {
    if (k == depth) break;
    accumulate(d, chains[k % Chains], input + k, 0, weights + k * kWidth);
  }
}

template <int V, class D, class T>
HWY_INLINE void start_chains(D d, hn::Vec<D> (&chains)[4][1][V], const T* bias) {
  start_from_bias(d, chains[0], bias);
  PULSELINE_UNROLL
  for (int i = V; i < 4 * V; ++i) chains[i / V][0][i % V] = hn::Zero(d);
}

template <int V, class Vector>
HWY_INLINE Vector join_chains(const Vector (&chains)[4][1][V], int v) {
  return hn::Add(hn::Add(chains[0][0][v], chains[1][0][v]), hn::Add(chains[2][0][v], chains[3][0][v]));
}

/// Covers rows [row, end) with calls of `tiles(height, from, to)`: the tallest, then one for what is left.
template <int R, class Tiles>
HWY_INLINE void cover_rows(Index row, Index end, const Tiles& tiles) {
  if (end - row >= R) {
    const Index whole = end - (end - row) % R;
    tiles(std::integral_constant<int, R>(), row, whole);
    row = whole;
  }
  if constexpr (R > 1) {
    if (row < end) cover_rows<R - 1>(row, end, tiles);
  }
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
