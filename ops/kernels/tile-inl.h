// The inner loop of the matrix products. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_TILE_INL_H_
#undef PULSELINE_TILE_INL_H_
#else
#define PULSELINE_TILE_INL_H_
#endif

#include <algorithm>
#include <cstring>

#include "ops/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3);

/// The tallest tile of V vectors whose sums, weights and row pointers all fit in registers.
constexpr int tallest(int vectors) { return std::min(8, (kHas32Registers ? 24 : 12) / vectors); }

/// Vectors of at most 256 bits, for outputs too narrow to fill more.
template <class T>
using NarrowTag = hn::CappedTag<T, 32 / sizeof(T)>;

/// The `Group` elements at `input`, repeated across a vector.
template <int Group, class D, class T>
HWY_INLINE hn::Vec<D> repeat(D d, const T* input) {
  if constexpr (Group == 1) {
    return hn::Set(d, *input);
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
/// constant offset from one pointer, which matters when a segment is only a few dozen cycles of work.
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

#if HWY_TARGET != HWY_SCALAR
/// Completes the sums of a tile whose inputs were broadcast in pairs; see gemm_small.cpp.
template <int R, class D>
HWY_INLINE void join_pairs(D d, hn::Vec<D> (&halves)[R][2], hn::Vec<D> (&sums)[R][1]) {
  PULSELINE_UNROLL
  for (int r = 0; r < R; ++r) sums[r][0] = hn::Add(halves[r][0], hn::Reverse2(d, halves[r][1]));
}

/// Rows [row, end) of a square layer, in whole tiles. They are so short that working out addresses in general
/// would cost a third of them. The bits are those of the general tiles.
template <int Channels, int Group, int R, class D>
HWY_NOINLINE void multiply_square_tiles(const PackedWeights<float>& packed, const Product<float>& product,
                                        Index row, Index end) {
  constexpr int kVectors = Channels / kLanes<D>;
  const D d;
  Ending<float> ending(packed, product, 0);
  ending.output_stride = ending.residual_stride = ending.room = Channels;
  const Segment<float>* const first = product.segments.data();
  const Segment<float>* const side = first + packed.depth / Channels;
  const bool has_side = packed.depth % Channels != 0;
  for (; row < end; row += R) {
    hn::Vec<D> partial[R][kVectors * Group];
    start_from_bias(d, partial, packed.bias.data<float>());
    const float* weights = packed.weights.data<float>();
    for (const Segment<float>* tap = first; tap != side; ++tap, weights += Channels * Channels) {
      accumulate_frames<Channels, Group>(d, partial, tap->input + row * Channels, weights);
    }
    const auto finish = [&](hn::Vec<D>(&sums)[R][kVectors]) HWY_ATTR __attribute__((always_inline)) {
      if (has_side) accumulate_frames<1>(d, sums, side->input + row, weights);
      finish_tile(d, sums, ending, row);
    };
    if constexpr (Group == 1) {
      finish(partial);
    } else {
      hn::Vec<D> sums[R][1];
      join_pairs(d, partial, sums);
      finish(sums);
    }
  }
}

/// Computes as much of a square layer as its tiles cover, and returns the first row that is left.
template <int Channels, int Group, class D>
HWY_INLINE Index multiply_if_square(const PackedWeights<float>& packed, const Product<float>& product) {
  constexpr int kTall = tallest(Channels / kLanes<D> * Group);
  if (!packed.is_square || packed.columns != Channels) return 0;
  // Tiles of 4 take up the slack: 32 rows are 4 x 6 + 2 x 4, where a last tile of 2 would wait on itself.
  Index tall = product.rows / kTall * kTall;
  if ((product.rows - tall) % 4 == 2 && tall > 0 && kTall % 4 == 2) tall -= kTall;
  const Index done = product.rows - (product.rows - tall) % 4;
  if (tall > 0) multiply_square_tiles<Channels, Group, kTall, D>(packed, product, 0, tall);
  if (done > tall) multiply_square_tiles<Channels, Group, 4, D>(packed, product, tall, done);
  return done;
}

#endif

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
