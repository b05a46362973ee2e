#pragma once

#include "ops/conv/conv.h"
#include "ops/kernels/elementwise.h"
#include "ops/kernels/products/product.h"

// What the streaming forms of a conv share: its packed weights, and what follows the product.

namespace pl {

bool is_depthwise(const ConvParams& params);

Index side_channels(const ConvParams& params);

/// Taps of a few channels each are too short to be runs of their own. If a frame is one position, those
/// that are neighbours make one. With one output, a tap is only a multiply-add or two even at 16 channels.
inline bool taps_join(const ConvParams& params) {
  return params.time().dilation == 1 && params.in_channels() < (params.out_channels() == 1 ? 17 : 8);
}

/// The weights as [depth, columns]. Side weights follow the taps' rows.
Tensor conv_matrix(const ConvParams& params);

/// Moves the first activation out of `params` if a product's kernel can apply it.
Epilogue take_epilogue(ConvParams& params);

/// A matrix for each group, or one for all of a depthwise conv.
template <class T>
std::vector<PackedWeights<T>> pack_conv(const ConvParams& params, const Epilogue& epilogue,
                                        ProductHints hints);

/// The activations that run over the output once the kernel has written it, and a residual after those.
template <class T>
class ConvEnding {
 public:
  ConvEnding(const ConvParams& params, const StepContext& context)
      : residual_input_(std::ssize(context.inputs) - 1), frame_size_(context.output.size()) {
    for (const Unary& function : params.activations)
      passes_.push_back({function, unary_kernel<T>(function.kind)});
    if (params.residual == ConvParams::Residual::Last && !passes_.empty())
      add_ = binary_kernel<T>(Binary::Add);
    adds_in_kernel_ = params.residual != ConvParams::Residual::None && add_ == nullptr;
  }

  bool adds_in_kernel() const { return adds_in_kernel_; }
  bool has_passes() const { return !passes_.empty(); }

  /// Frame `t` of the residual, if the kernel is to add it.
  const T* residual(const Call& call, Frames t) const {
    return adds_in_kernel_ ? call.in<T>(residual_input_, t) : nullptr;
  }

  void finish(const Call& call) const {
    if (passes_.empty()) return;
    T* output = call.out<T>();
    const Index size = call.count * frame_size_;
    for (const Pass& pass : passes_) pass.kernel(pass.function, output, output, size);
    if (add_ != nullptr) add_({output}, {call.in<T>(residual_input_, call.first)}, output, 0, 1, size);
  }

 private:
  struct Pass {
    Unary function;
    UnaryKernel<T> kernel;
  };

  bool adds_in_kernel_;
  Index residual_input_;
  std::vector<Pass> passes_;
  Index frame_size_;
  BinaryKernel<T> add_ = nullptr;
};

/// Runs the calls in turn, fetching each one's taps during the one before. Among hundreds of streams, a line
/// has left the cache by the time that its turn comes again.
void run_prefetching(const Step& step, std::span<const Call> calls, const Window& time);

/// For a conv whose rows run on from each frame into the next, so that all of a call is one product.
bool is_one_product(const ConvParams& params, const StepContext& context);
std::unique_ptr<Step> make_one_product_step(const ConvParams& params, const StepContext& context);

/// For those of them whose product is usually one narrow row.
bool is_one_row(const ConvParams& params, const StepContext& context);
std::unique_ptr<Step> make_one_row_step(const ConvParams& params, const StepContext& context);

}  // namespace pl
