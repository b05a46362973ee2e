#pragma once

#include "engine/gradient.h"
#include "engine/quantize.h"
#include "ops/kernels/functions.h"
#include "pulse/plan/streamable.h"

namespace pl {

struct ConvParams {
  /// [out, in / groups, kernel...] and [out].
  Tensor weights;
  Tensor bias;
  Index groups = 1;
  /// A window for time, then one for each axis of `space`. With none, this is a matrix product over the
  /// channels at every position.
  std::vector<Window> axes;
  /// The input's frames are read as [space..., channels].
  Shape space;
  /// The frame that pads time. Zero if absent.
  std::optional<Tensor> fill;
  /// False for weights that were designed, such as a mel filter bank. `quantize` leaves those alone.
  bool is_learnt = true;
  /// What its step narrows the weights to. Whole clips are still evaluated with them as they are.
  Quantize quantize = Quantize::None;

  // The rest is what rewrites have fused in, in the order in which it applies.

  /// [out, channels] weights for a second input, which has a position for each of the output's.
  std::optional<Tensor> side_weights;
  /// Whether the last input is added, and if so, before the activations or after them.
  enum class Residual { None, First, Last } residual = Residual::None;
  std::vector<Unary> activations;
  /// Another shape for the output's elements.
  std::optional<Shape> output_shape;

  Index out_channels() const { return weights.shape()[0]; }
  Index in_channels() const { return weights.shape()[1] * groups; }
  Window time() const { return axes.empty() ? Window{} : axes.front(); }
  /// The windows over `space`.
  std::vector<Window> space_axes() const;
  /// Whether the output is still a linear function of the first input alone, plus the bias.
  bool is_plain() const { return !side_weights && residual == Residual::None && activations.empty(); }
};

/// A convolution along time and any number of frame axes, with channels last.
class Conv final : public Streamable, public Differentiable, public Weighted {
 public:
  explicit Conv(ConvParams params) : params_(std::move(params)) {}
  const ConvParams& params() const { return params_; }

  std::string_view name() const override { return params_.axes.empty() ? "dense" : "conv"; }
  FrameType infer(std::span<const FrameType> inputs) const override;
  Tensor evaluate(const Clips& clips) const override;
  double macs(std::span<const FrameType> inputs, const FrameType& output) const override;
  TimeRule time_rule() const override { return {.window = params_.time(), .fill = params_.fill}; }
  std::unique_ptr<Step> make_step(const StepContext& context) const override;
  Backward make_backward(const BackwardContext& context) const override;
  std::vector<Tensor> weights() const override { return {params_.weights, params_.bias}; }
  OpPtr with_weights(std::span<const Tensor> weights) const override;

 private:
  ConvParams params_;
};

inline OpPtr make_conv(ConvParams params) { return std::make_shared<Conv>(std::move(params)); }

/// A matrix product over the last axis of frames of `shape`. `weights` is [out, in / groups].
OpPtr make_dense(const Shape& shape, const Tensor& weights, std::optional<Tensor> bias = {},
                 Index groups = 1);

/// The same for a matrix that was designed, not learnt.
OpPtr make_designed_dense(const Shape& shape, const Tensor& weights);

/// Throws unless the weights' channels suit the input's and the groups.
void check_channels(Index input_channels, Index weights_in, Index weights_out, Index groups);

}  // namespace pl
