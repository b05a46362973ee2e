#include "ops/conv/conv.h"

#include <fmt/format.h>

#include "engine/error.h"
#include "ops/conv/conv_backward.h"
#include "ops/conv/conv_step.h"
#include "ops/conv/geometry.h"
#include "ops/conv/im2col.h"
#include "ops/spec/window_attributes.h"

namespace pl {
namespace {

void add_to(Tensor& sum, const Tensor& term) {
  for (Index i = 0; i < sum.size(); ++i) sum.set(i, sum.at(i) + term.at(i));
}

ConvParams dense_params(const Shape& shape, const Tensor& weights, std::optional<Tensor> bias, Index groups) {
  const Index outputs = weights.shape()[0];
  check_channels(shape.empty() ? 1 : shape.back(), weights.shape()[1] * groups, outputs, groups);
  return {.weights = weights,
          .bias = bias ? *std::move(bias) : Tensor::filled({outputs}, 0),
          .groups = groups,
          .space = {shape.begin(), shape.end() - (shape.empty() ? 0 : 1)}};
}

NodeId build_conv(NodeRequest& request) {
  const Tensor written = read_weights(request, false);
  const WindowRequest window(request, written.rank() - 2);
  const Tensor weights = window.time_first(written);
  const Index groups = request.get<Index>("groups");
  check_channels(window.channels(), weights.shape()[1] * groups, weights.shape()[0], groups);
  const Shape kernel(weights.shape().begin() + 2, weights.shape().end());
  return window.finish(
      request.add(make_conv({.weights = weights,
                             .bias = read_bias(request, weights.shape()[0]),
                             .groups = groups,
                             .axes = window.padded_windows(kernel, window.per_axis("stride", 1)),
                             .space = window.space()}),
                  {window.input()}));
}

NodeId build_dense(NodeRequest& request) {
  const auto& weights = request.get<Tensor>("weights");
  if (weights.rank() != 2 || weights.size() == 0) {
    throw Error(fmt::format("the weights are {}", to_string(weights.shape())), "give a matrix [out, in]");
  }
  return request.add(make_dense(request.input_shape(), weights, read_bias(request, weights.shape()[0])),
                     request.inputs);
}

}  // namespace

void check_channels(Index input_channels, Index weights_in, Index weights_out, Index groups) {
  if (weights_in != input_channels) {
    throw Error(fmt::format("its weights take {} channels{}, but its input has {}", weights_in,
                            groups == 1 ? "" : fmt::format(" in {} groups", groups), input_channels),
                "check the weights' shape and layout, the groups, and the node before");
  }
  if (weights_in % groups != 0 || weights_out % groups != 0) {
    throw Error(fmt::format("{} groups do not divide its {} input and {} output channels", groups, weights_in,
                            weights_out),
                "use a number of groups that divides both");
  }
}

std::vector<Window> ConvParams::space_axes() const {
  return axes.empty() ? std::vector<Window>(space.size()) : std::vector<Window>(axes.begin() + 1, axes.end());
}

OpPtr make_dense(const Shape& shape, const Tensor& weights, std::optional<Tensor> bias, Index groups) {
  return make_conv(dense_params(shape, weights, std::move(bias), groups));
}

OpPtr make_designed_dense(const Shape& shape, const Tensor& weights) {
  ConvParams params = dense_params(shape, weights, {}, 1);
  params.is_learnt = false;
  return make_conv(std::move(params));
}

FrameType Conv::infer(std::span<const FrameType> inputs) const {
  const Index positions = element_count(params_.space);
  if (positions > 0) {
    check_channels(inputs[0].size() / positions, params_.in_channels(), params_.out_channels(),
                   params_.groups);
  }
  Shape shape = windowed_shape(params_.space, params_.space_axes());
  shape.push_back(params_.out_channels());
  return {params_.output_shape.value_or(shape), inputs[0].dtype};
}

Tensor Conv::evaluate(const Clips& clips) const {
  Window time = params_.time();
  const Frames length = clips.shortest(1, time.length(clips.length(0)));
  const Tensor padded = pad_in_time(clips.inputs[0], time, params_.fill.value_or(Tensor::filled({}, 0)));
  time.pad_before = time.pad_after = 0;
  std::vector<Window> axes = params_.space_axes();
  axes.insert(axes.begin(), time);
  Shape shape = concatenated({clips.batch, padded.shape()[1]}, params_.space);
  shape.push_back(params_.in_channels());
  Tensor result = convolve(padded.reshaped(shape), params_.weights, params_.bias, axes, params_.groups)
                      .sliced(1, 0, length);

  if (const std::optional<Tensor>& weights = params_.side_weights) {
    const Tensor side = clips.inputs[1].sliced(1, 0, length);
    const Index channels = weights->shape()[1];
    add_to(result, convolve(side.reshaped({1, side.size() / channels, channels}), *weights,
                            Tensor::filled({params_.out_channels()}, 0), std::vector<Window>(1), 1));
  }
  if (params_.residual == ConvParams::Residual::First)
    add_to(result, clips.inputs.back().sliced(1, 0, length));
  for (const Unary& activation : params_.activations) {
    for (Index i = 0; i < result.size(); ++i) result.set(i, activation(result.at(i)));
  }
  if (params_.residual == ConvParams::Residual::Last)
    add_to(result, clips.inputs.back().sliced(1, 0, length));
  return result.reshaped(concatenated({clips.batch, length}, clips.output.shape));
}

double Conv::macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const {
  const Index weights = params_.weights.size() + (params_.side_weights ? params_.side_weights->size() : 0);
  const Index positions = output.size() / params_.out_channels();
  return static_cast<double>(weights) * static_cast<double>(positions);
}

std::unique_ptr<Step> Conv::make_step(const StepContext& context) const {
  return make_conv_step(params_, context);
}

Backward Conv::make_backward(const BackwardContext& context) const {
  return make_conv_backward(params_, context);
}

OpPtr Conv::with_weights(std::span<const Tensor> weights) const {
  ConvParams params = params_;
  params.weights = weights[0];
  params.bias = weights[1];
  return make_conv(std::move(params));
}

void add_conv_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "conv",
       .summary = "A convolution (a cross-correlation, as in PyTorch) along time and the frame's axes.",
       .time_rule = "window",
       .attributes = with_window_attributes(weight_attributes("[out, in / groups, kernel...]")),
       .build = build_conv});
  table.push_back(
      {.name = "dense",
       .summary = "A matrix product over the frame's last axis, as PyTorch's Linear.",
       .time_rule = "framewise",
       .attributes =
           {{.name = "weights", .kind = AttributeKind::Tensor, .doc = "[out, in].", .required = true},
            {.name = "bias", .kind = AttributeKind::Tensor, .doc = "One number for each output channel."}},
       .build = build_dense});
}

}  // namespace pl
