#pragma once

#include <array>
#include <span>

#include "engine/shape.h"

namespace pl {

/// What all the queries of an attention step share. A frame of the cache is [key_heads, depth] and then
/// [key_heads, value_depth].
template <class T>
struct Heads {
  Index heads;
  Index key_heads;
  Index depth;
  Index value_depth;
  T scale;
  /// Zero for none.
  T cap;
  /// Room for one head's scores for one query, in whole vectors.
  Index score_stride;
};

/// One frame of queries, which sees frames [first, end) of the cache.
template <class T>
struct Query {
  /// A number for each key that the query sees, for head h from `numbers + h * head_stride`.
  struct Bias {
    const T* numbers = nullptr;
    Index head_stride = 0;
  };

  const T* numbers;
  Index first;
  Index end;
  /// One that is added before the cap, and those that are added after it.
  Bias capped_bias;
  std::array<Bias, 2> biases;
  T* output;
};

/// Attends for a run of queries, whose `first` and `end` never fall. `cache` has the address of each frame,
/// and `scores` has room for each query's heads. A query's bits do not depend on the others in the run.
template <class T>
using AttendKernel = void (*)(const Heads<T>& heads, std::span<const Query<T>> queries, const T* const* cache,
                              T* scores);

template <class T>
AttendKernel<T> attend_kernel();

}  // namespace pl
