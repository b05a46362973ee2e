// Ops across the channels of a frame, which are its last axis.

#include <fmt/format.h>

#include "engine/error.h"
#include "ops/conv/conv.h"
#include "ops/math/activation.h"
#include "ops/math/reduce.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/op_spec.h"

namespace pl {
namespace {

/// The input's shape, in which a lone number is one channel.
Shape channel_shape(const NodeRequest& request) {
  return request.input_shape().empty() ? Shape{1} : request.input_shape();
}

NodeId build_mix(NodeRequest& request) {
  const Index channels = channel_shape(request).back();
  const Tensor matrix =
      request.get_or("matrix", Tensor::filled({channels}, 1 / static_cast<double>(channels)));
  if (matrix.size() == 0 || matrix.rank() == 0 || matrix.rank() > 2 || matrix.shape().back() != channels) {
    throw Error(
        fmt::format("'matrix' is {}, and its input has {} channels", to_string(matrix.shape()), channels),
        fmt::format("give a row of {} weights for each output channel", channels));
  }
  return request.add(
      make_designed_dense(request.input_shape(), matrix.reshaped({matrix.size() / channels, channels})),
      request.inputs);
}

NodeId build_select(NodeRequest& request) {
  const Shape shape = channel_shape(request);
  Shape chosen = request.get<Shape>("channels");
  for (Index& channel : chosen) {
    if (channel < -shape.back() || channel >= shape.back()) {
      throw Error(fmt::format("its input has no channel {}", channel),
                  fmt::format("choose from 0 to {}", shape.back() - 1));
    }
    if (channel < 0) channel += shape.back();
  }
  return request.add(make_take(shape, std::ssize(shape) - 1, chosen), request.inputs);
}

NodeId build_norm(NodeRequest& request) {
  const Index rank = std::ssize(request.input_shape());
  NodeId squares = request.add(make_activation({Unary::Kind::Square}), request.inputs);
  if (rank > 0) squares = request.add(make_reduce(Reduction::Sum, rank - 1, rank), {squares});
  return request.add(make_activation({Unary::Kind::Sqrt}), {squares});
}

}  // namespace

void add_channels_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "mix",
       .summary = "Makes each output channel a weighted sum of the input's channels.",
       .time_rule = "framewise",
       .attributes = {{.name = "matrix",
                       .kind = AttributeKind::Tensor,
                       .doc = "[out, in], or [in] for one output. By default, the channels' mean."}},
       .build = build_mix});
  table.push_back({.name = "select",
                   .summary = "Keeps, reorders or repeats channels.",
                   .time_rule = "framewise",
                   .attributes = {{.name = "channels",
                                   .kind = AttributeKind::Integers,
                                   .doc = "Their numbers, from 0; -1 is the last.",
                                   .required = true}},
                   .build = build_select});
  table.push_back({.name = "norm",
                   .summary = "The Euclidean length of the channels, as one channel.",
                   .time_rule = "framewise",
                   .build = build_norm});
}

}  // namespace pl
