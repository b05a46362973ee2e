#include "ops/spec/window_attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "engine/error.h"
#include "ops/conv/geometry.h"
#include "ops/shape/rearrange.h"

namespace pl {
namespace {

std::optional<Index> read_time_axis(const NodeRequest& request) {
  const AttributeValue& value = request.attributes.find("time_axis")->second;
  if (const auto* axis = std::get_if<Index>(&value)) return *axis;
  return std::nullopt;
}

/// The order that moves the first axis last, or with `back` the last axis first.
Shape rotation(Index rank, bool back) {
  Shape order = identity_order(rank);
  if (rank > 1) std::rotate(order.begin(), back ? order.end() - 1 : order.begin() + 1, order.end());
  return order;
}

}  // namespace

Attribute layout_attribute() {
  return {.name = "layout",
          .kind = AttributeKind::Text,
          .doc = "Where the channels are in the frames, in and out.",
          .fallback = R"("channels_last")",
          .choices = {"channels_last", "channels_first"}};
}

std::vector<Attribute> with_window_attributes(std::vector<Attribute> own) {
  own.push_back({.name = "dilation",
                 .kind = AttributeKind::Integers,
                 .doc = "The distance between taps.",
                 .fallback = "1",
                 .minimum = 1});
  own.push_back(
      {.name = "padding",
       .kind = AttributeKind::Padding,
       .doc = "One name or [before, after] pair for every axis, or a list with one for each, time first.",
       .fallback = R"("valid")"});
  own.push_back(layout_attribute());
  own.push_back(
      {.name = "time_axis",
       .kind = AttributeKind::Axis,
       .doc = R"(Which kernel axis runs along time, from 0, or "batch" to work on each frame by itself. )"
              "Time cannot run along the channels, since every output needs all of them.",
       .fallback = "0",
       .choices = {"batch"}});
  return own;
}

std::vector<Attribute> weight_attributes(std::string_view order) {
  return {{.name = "weights",
           .kind = AttributeKind::Tensor,
           .doc = fmt::format("{}, with 1 to 3 kernel axes.", order),
           .required = true},
          {.name = "bias", .kind = AttributeKind::Tensor, .doc = "One number for each output channel."},
          {.name = "stride",
           .kind = AttributeKind::Integers,
           .doc = "The distance between windows.",
           .fallback = "1",
           .minimum = 1},
          {.name = "groups",
           .kind = AttributeKind::Integer,
           .doc = "Independent groups of channels; one a channel is depthwise.",
           .fallback = "1",
           .minimum = 1},
          {.name = "weights_layout",
           .kind = AttributeKind::Text,
           .doc = "OIHW is PyTorch's order; HWIO is [kernel..., in, out].",
           .fallback = R"("OIHW")",
           .choices = {"OIHW", "HWIO"}}};
}

WindowRequest::WindowRequest(const NodeRequest& request, std::optional<Index> kernel_rank)
    : request_(request),
      input_(request.inputs.front()),
      channels_first_(request.get<std::string>("layout") == "channels_first"),
      time_axis_(read_time_axis(request)) {
  Shape shape = request.input_shape();
  const Index rank =
      kernel_rank ? *kernel_rank + (time_axis_ ? 0 : 1) : std::max<Index>(std::ssize(shape), 1);
  if (time_axis_ && (*time_axis_ < 0 || *time_axis_ >= rank)) {
    throw Error(
        fmt::format("time_axis is {}, which is not one of the kernel's {} axes, and time cannot run along "
                    "the channel axis",
                    *time_axis_, rank),
        fmt::format(R"(use a number from 0 to {}, or "batch")", rank - 1));
  }
  // Axes of size 1 come and go as needed, so a model's [1] frames or a bare [width] can be read.
  while (std::ssize(shape) > rank && std::count(shape.begin(), shape.end(), 1) > 0) {
    shape.erase(std::find(shape.begin(), shape.end(), 1));
  }
  if (std::ssize(shape) > rank) {
    throw Error(fmt::format("its kernel needs frames of {} axes, channels included, but they are {}", rank,
                            to_string(shape)),
                "give the kernel an axis for time and one for each frame axis but the channels");
  }
  shape.insert(shape.begin() + (channels_first_ && !shape.empty()), rank - shape.size(), 1);
  if (shape != request.input_shape()) input_ = request.add(make_reshape(shape), {input_});
  if (channels_first_ && rank > 1) {
    input_ = request.add(make_transpose(shape, rotation(rank, false)), {input_});
    shape = permuted(shape, rotation(rank, false));
  }
  channels_ = shape.back();
  space_.assign(shape.begin(), shape.end() - 1);
}

template <class T>
std::vector<T> WindowRequest::spread(std::string_view attribute, const T& for_batch) const {
  std::vector<T> values = request_.get<std::vector<T>>(attribute);
  const std::size_t rank = space_.size() + (time_axis_ ? 1 : 0);
  if (values.size() == 1) values.resize(rank, T(values.front()));
  if (values.size() != rank) {
    throw Error(fmt::format("'{}' has {} entries, but the kernel has {} {}", attribute, values.size(), rank,
                            rank == 1 ? "axis" : "axes"),
                "give one for all the axes, or one for each with time first");
  }
  if (!time_axis_) values.insert(values.begin(), for_batch);
  return values;
}

Shape WindowRequest::per_axis(std::string_view attribute, Index for_batch) const {
  return spread(attribute, for_batch);
}

std::vector<Padding> WindowRequest::padding() const { return spread("padding", Padding{}); }

std::vector<Window> WindowRequest::windows(const Shape& taps, const Shape& stride) const {
  const Shape dilation = per_axis("dilation", 1);
  std::vector<Window> axes;
  for (std::size_t axis = 0; axis < taps.size(); ++axis)
    axes.push_back({taps[axis], stride[axis], dilation[axis]});
  return axes;
}

std::vector<Window> WindowRequest::padded_windows(const Shape& taps, const Shape& stride) const {
  std::vector<Window> axes = windows(taps, stride);
  const std::vector<Padding> pads = padding();
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis] =
        with_padding(axes[axis], pads[axis], axis == 0 ? std::nullopt : std::optional(space_[axis - 1]));
  }
  return axes;
}

Tensor WindowRequest::time_first(const Tensor& weights) const {
  if (!time_axis_) {
    const Shape& given = weights.shape();
    Shape shape{given[0], given[1], 1};
    std::copy(given.begin() + 2, given.end(), std::back_inserter(shape));
    return weights.reshaped(shape);
  }
  Shape order = identity_order(weights.rank());
  std::rotate(order.begin() + 2, order.begin() + 2 + *time_axis_, order.begin() + 3 + *time_axis_);
  return weights.transposed(order);
}

NodeId WindowRequest::finish(NodeId result) const {
  const Shape shape = request_.graph[result].type.shape;
  if (!channels_first_ || shape.size() < 2) return result;
  return request_.add(make_transpose(shape, rotation(std::ssize(shape), true)), {result});
}

Tensor read_weights(const NodeRequest& request, bool in_first) {
  const auto& weights = request.get<Tensor>("weights");
  const Index rank = weights.rank();
  if (rank < 3 || weights.size() == 0) {
    throw Error(fmt::format("the weights are {}", to_string(weights.shape())),
                "give two channel axes and at least one kernel axis, none of them empty");
  }
  if (request.get<std::string>("weights_layout") == "OIHW") return weights;
  const Shape channels = in_first ? Shape{rank - 2, rank - 1} : Shape{rank - 1, rank - 2};
  return weights.transposed(concatenated(channels, identity_order(rank - 2)));
}

Tensor read_bias(const NodeRequest& request, Index channels) {
  const Tensor bias = request.get_or("bias", Tensor::filled({}, 0));
  if (bias.rank() == 0) return bias.broadcast_to({channels});
  if (bias.size() != channels) {
    throw Error(
        fmt::format("the bias has {} values, but there are {} output channels", bias.size(), channels),
        "give one value for each output channel");
  }
  return bias.reshaped({channels});
}

}  // namespace pl
