// A large model's cache has left the CPU's caches by the time of the next pulse. So the kernel walks it in
// the order of memory, a few frames at a time, and lets every head of every query use those frames before it
// moves on: once for the keys, and after the softmax once for the values.

#include "ops/kernels/attend.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/attend.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// The frames in a block. Frames of 4 KB all fall in the same sets of L1, which has 8 ways or more.
constexpr Index kKeysAtOnce = 8;

/// Covers `size` elements with `piece(vectors, offset)`, where `vectors` is a constant 4, 2 or 1. Returns
/// where the rest begins, which is less than a vector.
template <class D, class Piece>
HWY_INLINE Index in_whole_vectors(D /*d*/, Index size, const Piece& piece) {
  Index at = 0;
  for (; at + 4 * kLanes<D> <= size; at += 4 * kLanes<D>) piece(std::integral_constant<Index, 4>(), at);
  if (at + 2 * kLanes<D> <= size) {
    piece(std::integral_constant<Index, 2>(), at);
    at += 2 * kLanes<D>;
  }
  if (at + kLanes<D> <= size) {
    piece(std::integral_constant<Index, 1>(), at);
    at += kLanes<D>;
  }
  return at;
}

/// totals[k] is the sum of the lanes of sums[k]. Wide vectors are folded two into one, which takes a third of
/// the shuffles that summing each by itself would.
template <class D, class T>
HWY_INLINE void store_totals([[maybe_unused]] D d, const hn::Vec<D>* sums, T* totals) {
  if constexpr (kLanes<D> >= kKeysAtOnce) {
#if HWY_TARGET != HWY_SCALAR
    const auto fold = [&](hn::Vec<D> low, hn::Vec<D> high) HWY_ATTR {
      return hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
    };
    auto all = fold(fold(fold(sums[0], sums[1]), fold(sums[2], sums[3])),
                    fold(fold(sums[4], sums[5]), fold(sums[6], sums[7])));
    for (Index lanes = kLanes<D>; lanes > kKeysAtOnce; lanes /= 2) all = fold(all, all);
    store_within(d, all, totals, kKeysAtOnce);
#endif
  } else {
    PULSELINE_UNROLL
    for (Index k = 0; k < kKeysAtOnce; ++k) totals[k] = hn::GetLane(hn::SumOfLanes(d, sums[k]));
  }
}

/// scores[k] = query . (frames[k] + offset), for a whole block. Each key has a sum of its own, so that none
/// waits for another.
template <class D, class T>
HWY_INLINE void score_block(D d, const T* query, Index depth, const T* const* frames, Index offset,
                            T* scores) {
  hn::Vec<D> sums[kKeysAtOnce];
  PULSELINE_UNROLL
  for (Index k = 0; k < kKeysAtOnce; ++k) sums[k] = hn::Zero(d);
  Index at = 0;
  for (; at + kLanes<D> <= depth; at += kLanes<D>) {
    const auto part = hn::LoadU(d, query + at);
    PULSELINE_UNROLL
    for (Index k = 0; k < kKeysAtOnce; ++k)
      sums[k] = hn::MulAdd(part, hn::LoadU(d, frames[k] + offset + at), sums[k]);
  }
  if (at < depth) {
    const auto within = hn::FirstN(d, depth - at);
    const auto part = hn::IfThenElseZero(within, hn::LoadU(d, query + at));
    PULSELINE_UNROLL
    for (Index k = 0; k < kKeysAtOnce; ++k)
      sums[k] = hn::MulAdd(part, hn::IfThenElseZero(within, hn::LoadU(d, frames[k] + offset + at)), sums[k]);
  }
  store_totals(d, sums, scores);
}

/// The same for `count` keys, up to a block. A short block repeats its last key, so every score is made
/// alike.
template <class D, class T>
HWY_INLINE void score_keys(D d, const T* query, Index depth, const T* const* frames, Index count,
                           Index offset, T* scores) {
  if (HWY_LIKELY(count == kKeysAtOnce)) return score_block(d, query, depth, frames, offset, scores);
  const T* repeated[kKeysAtOnce];
  T all[kKeysAtOnce];
  for (Index k = 0; k < kKeysAtOnce; ++k) repeated[k] = frames[std::min(k, count - 1)];
  score_block(d, query, depth, repeated, offset, all);
  std::copy_n(all, count, scores);
}

/// Adds weights[k] x (frames[k] + offset) to `output`, in the order of the keys.
template <class D, class T>
HWY_INLINE void add_values(D d, const T* weights, const T* const* frames, Index count, Index offset,
                           Index size, T* output) {
  const Index rest = in_whole_vectors(d, size, [&](auto vectors, Index at) HWY_ATTR {
    constexpr Index kVectors = decltype(vectors)::value;
    hn::Vec<D> sums[kVectors];
    PULSELINE_UNROLL
    for (Index v = 0; v < kVectors; ++v) sums[v] = hn::LoadU(d, output + at + v * kLanes<D>);
    for (Index k = 0; k < count; ++k) {
      const auto weight = hn::Set(d, weights[k]);
      PULSELINE_UNROLL
      for (Index v = 0; v < kVectors; ++v)
        sums[v] = hn::MulAdd(weight, hn::LoadU(d, frames[k] + offset + at + v * kLanes<D>), sums[v]);
    }
    PULSELINE_UNROLL
    for (Index v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, output + at + v * kLanes<D>);
  });
  if (rest == size) return;
  auto sum = hn::LoadU(d, output + rest);
  for (Index k = 0; k < count; ++k)
    sum = hn::MulAdd(hn::Set(d, weights[k]), hn::LoadU(d, frames[k] + offset + rest), sum);
  store_first(d, sum, output + rest, size - rest);
}

/// Turns one head's products into its weights, in place.
template <class D, class T>
HWY_INLINE void weigh_scores(D d, const Heads<T>& heads, const Query<T>& query, Index head, T* scores) {
  const Index count = query.end - query.first;
  const auto absent = hn::Set(d, -std::numeric_limits<T>::infinity());
  auto greatest = absent;
  for (Index k = 0; k < count; k += kLanes<D>) {
    auto score = hn::Mul(hn::Load(d, scores + k), hn::Set(d, heads.scale));
    if (heads.cap != 0) {
      if (const auto& bias = query.capped_bias; bias.numbers != nullptr)
        score = hn::Add(score, hn::LoadU(d, bias.numbers + head * bias.head_stride + k));
      const auto cap = hn::Set(d, heads.cap);
      score = hn::Mul(cap, unary<Unary::Kind::Tanh>(d, hn::Div(score, cap)));
    }
    for (const auto& bias : query.biases) {
      if (bias.numbers != nullptr)
        score = hn::Add(score, hn::LoadU(d, bias.numbers + head * bias.head_stride + k));
    }
    if (count - k < kLanes<D>) score = hn::IfThenElse(hn::FirstN(d, count - k), score, absent);
    greatest = hn::Max(greatest, score);
    hn::Store(score, d, scores + k);
  }
  greatest = hn::MaxOfLanes(d, greatest);
  auto total = hn::Zero(d);
  for (Index k = 0; k < count; k += kLanes<D>) {
    const auto power = unary<Unary::Kind::Exp>(d, hn::Sub(hn::Load(d, scores + k), greatest));
    total = hn::Add(total, power);
    hn::Store(power, d, scores + k);
  }
  const auto share = hn::Div(splat(d, 1), hn::SumOfLanes(d, total));
  for (Index k = 0; k < count; k += kLanes<D>)
    hn::Store(hn::Mul(hn::Load(d, scores + k), share), d, scores + k);
}

/// The keys or the values, as a part of each frame of the cache.
struct Half {
  Index offset;
  Index size;
};

/// Asks for that half of frames [first, end). Each frame is in a page of its own, where the CPU would not
/// guess.
template <class T>
HWY_INLINE void prefetch_frames(const T* const* cache, Index first, Index end, Half half) {
  constexpr Index kLine = 64 / sizeof(T);
  for (Index key = first; key < end; ++key) {
    for (Index at = 0; at < half.size; at += kLine) __builtin_prefetch(cache[key] + half.offset + at, 0, 2);
  }
}

/// For each block of the cache, each head and each query that sees some of the block, calls
/// `visit(query, head, key_head, frames, count, scores)` with the part that it sees.
template <class T, class Visit>
HWY_INLINE void for_each_block(const Heads<T>& heads, std::span<const Query<T>> queries,
                               const T* const* cache, Half half, T* scores, const Visit& visit) {
  const Index sharing = heads.heads / heads.key_heads;
  const Index keys = queries.back().end;
  const Index share = ceil_div(kKeysAtOnce, heads.key_heads);
  for (Index block = 0, fetched = kKeysAtOnce; block < keys; block += kKeysAtOnce) {
    for (Index key_head = 0, head = 0; key_head < heads.key_heads; ++key_head) {
      // The next block is asked for a part at a time, so that waiting for it overlaps the sums.
      const Index until = std::min({fetched + share, block + 2 * kKeysAtOnce, keys});
      prefetch_frames(cache, std::exchange(fetched, until), until, half);
      for (; head < (key_head + 1) * sharing; ++head) {
        T* row = scores + head * heads.score_stride;
        for (const Query<T>& query : queries) {
          const Index first = std::max(block, query.first);
          const Index count = std::min(block + kKeysAtOnce, query.end) - first;
          if (count > 0) visit(query, head, key_head, cache + first, count, row + (first - query.first));
          row += heads.heads * heads.score_stride;
        }
      }
    }
  }
}

template <class D, class T>
HWY_INLINE void attend_in(D d, const Heads<T>& heads, std::span<const Query<T>> queries,
                          const T* const* cache, T* scores) {
  const Index depth = heads.depth;
  const Index value_depth = heads.value_depth;
  const Half keys{0, heads.key_heads * depth};
  const Half values{keys.size, heads.key_heads * value_depth};
  for_each_block(heads, queries, cache, keys, scores,
                 [&](const Query<T>& query, Index head, Index key_head, const T* const* frames, Index count,
                     T* row) HWY_ATTR {
                   score_keys(d, query.numbers + head * depth, depth, frames, count, key_head * depth, row);
                 });

  for (T* row = scores; const Query<T>& query : queries) {
    for (Index head = 0; head < heads.heads; ++head, row += heads.score_stride)
      weigh_scores(hn::ScalableTag<T>(), heads, query, head, row);
    std::fill_n(query.output, heads.heads * value_depth, T{0});
  }

  for_each_block(heads, queries, cache, values, scores,
                 [&](const Query<T>& query, Index head, Index key_head, const T* const* frames, Index count,
                     T* row) HWY_ATTR {
                   add_values(d, row, frames, count, values.offset + key_head * value_depth, value_depth,
                              query.output + head * value_depth);
                 });
}

template <class T>
void attend(const Heads<T>& heads, std::span<const Query<T>> queries, const T* const* cache, T* scores) {
  attend_in(hn::ScalableTag<T>(), heads, queries, cache, scores);
}

template <class T>
AttendKernel<T> find_attend() {
  return &attend<T>;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
AttendKernel<T> attend_kernel() {
  return PULSELINE_DISPATCH(find_attend<T>)();
}

template AttendKernel<float> attend_kernel();
template AttendKernel<double> attend_kernel();

}  // namespace pl
#endif
