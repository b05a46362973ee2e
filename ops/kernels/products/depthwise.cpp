// The depthwise product. Each row of weights repeats its channels for one more vector, so a vector can
// begin at any channel. Rows that follow one another in memory then form one long run, and even a single
// channel fills every lane.

#include <algorithm>

#include "ops/kernels/products/product.h"
#include "pulse/run/faint.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/products/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// V vectors from element `at` of the run of `length` that begins at `row`. `channel` is that element's
/// channel, and is moved on. If `Uniform`, every vector begins at channel 0, and so has the same weights.
template <int V, bool Uniform, class D, class T>
HWY_INLINE void depthwise_vectors(D d, const PackedWeights<T>& packed, const Product<T>& product, Index row,
                                  Index at, Index length, Index& channel) {
  const Index channels = packed.columns;
  Index first[V];
  hn::Vec<D> sums[1][V];
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) {
    first[v] = Uniform ? 0 : channel;
    sums[0][v] = hn::LoadU(d, packed.bias.template data<T>() + first[v]);
    if constexpr (!Uniform) {
      for (channel += kLanes<D>; channel >= channels;) channel -= channels;
    }
  }
  for (const PatchRun<T>& patch_run : product.patch_runs) {
    const T* input = patch_run.input + row * patch_run.row_stride + at;
    const T* weights = packed.weights.template data<T>() + patch_run.weight_row * packed.row_width;
    for (Index tap = 0; tap < patch_run.depth; ++tap, input += channels, weights += packed.row_width) {
      PULSELINE_UNROLL
      for (int v = 0; v < V; ++v) {
        sums[0][v] =
            hn::MulAdd(hn::LoadU(d, input + v * kLanes<D>), hn::LoadU(d, weights + first[v]), sums[0][v]);
      }
    }
  }
  Ending<T> ending(packed, product, at);
  ending.room = length - at;
  finish_tile(d, sums, ending, row);
}

template <bool Uniform, class D, class T>
void multiply_depthwise(const PackedWeights<T>& packed, const Product<T>& product) {
  const D d;
  const Index channels = packed.columns;
  const bool one_run =
      product.output_stride == channels && (!product.residual || product.residual_stride == channels) &&
      std::all_of(product.patch_runs.begin(), product.patch_runs.end(),
                  [&](const PatchRun<T>& patch_run) { return patch_run.row_stride == channels; });
  const Index length = one_run ? product.rows * channels : channels;
  for (Index row = 0; row < (one_run ? 1 : product.rows); ++row) {
    Index at = 0;
    Index channel = 0;
    for (; length - at > 7 * kLanes<D>; at += 8 * kLanes<D>) {
      depthwise_vectors<8, Uniform>(d, packed, product, row, at, length, channel);
    }
    for (; length - at > kLanes<D>; at += 2 * kLanes<D>) {
      depthwise_vectors<2, Uniform>(d, packed, product, row, at, length, channel);
    }
    if (at < length) depthwise_vectors<1, Uniform>(d, packed, product, row, at, length, channel);
  }
}

template <class T>
void choose_depthwise(PackedWeights<T>& packed) {
  using D = hn::ScalableTag<T>;
  const bool uniform = kLanes<D> % packed.columns == 0;
  packed.kernel = uniform ? &multiply_depthwise<true, D, T> : &multiply_depthwise<false, D, T>;
  packed.row_width = uniform ? kLanes<D> : round_up(packed.columns, kLanes<D>) + kLanes<D>;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
PackedWeights<T> pack_depthwise(const Tensor& weights, const Tensor& bias, Epilogue epilogue) {
  PackedWeights<T> packed{.depth = weights.shape()[0], .columns = weights.shape()[1], .epilogue = epilogue};
  PULSELINE_DISPATCH(choose_depthwise<T>)(packed);
  packed.allocate_weights(packed.depth * packed.row_width * Index{sizeof(T)});
  packed.bias = Buffer(packed.row_width * sizeof(T));
  for (Index i = 0; i < packed.row_width; ++i) {
    const Index channel = i % packed.columns;
    packed.bias.template data<T>()[i] = static_cast<T>(bias.at(channel));
    for (Index tap = 0; tap < packed.depth; ++tap) {
      packed.weights.template data<T>()[tap * packed.row_width + i] =
          unless_faint(static_cast<T>(weights.at(tap * packed.columns + channel)));
    }
  }
  return packed;
}

template PackedWeights<float> pack_depthwise(const Tensor&, const Tensor&, Epilogue);
template PackedWeights<double> pack_depthwise(const Tensor&, const Tensor&, Epilogue);

}  // namespace pl
#endif
