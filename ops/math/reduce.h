#pragma once

#include "engine/gradient.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// LogSumExp is only for reductions along time.
enum class Reduction { Sum, Mean, Max, Min, Product, Last, LogSumExp };

/// Where a reduction starts, and how it takes in one more number. A mean is divided at the end.
double neutral_of(Reduction reduction) noexcept;
double combine(Reduction reduction, double so_far, double x) noexcept;

/// Adds to the gradient `dx` of `count` numbers `x`, `stride` apart, given that of their reduction. Of equal
/// extremes, the first gets it all.
template <class T>
void reduce_back(Reduction reduction, const T* x, T* dx, Index count, Index stride, T dy);

/// Reduces the frame's axes [first, end), leaving each with size 1.
OpPtr make_reduce(Reduction reduction, Index first, Index end);

struct ReduceParams {
  Reduction reduction;
  Index first;
  Index end;
};

/// What a node of that op was made with, or null for any other node.
const ReduceParams* reduce_params(const Node& node);

}  // namespace pl
