#include "ops/math/arithmetic.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/signal_attributes.h"
#include "ops/time/framing.h"

namespace pl {
namespace {

NodeId add_delay(const NodeRequest& request, Frames frames) {
  const NodeId late = request.add(make_frame({.pad_before = frames, .pad_after = -frames}), request.inputs);
  return request.add(make_reshape(request.input_shape()), {late});
}

NodeId build_delay(NodeRequest& request) {
  return add_delay(request, read_frames_or_seconds(request, "frames"));
}

NodeId build_difference(NodeRequest& request) {
  return request.add(make_arithmetic(Binary::Sub),
                     {request.inputs[0], add_delay(request, request.get<Index>("lag"))});
}

}  // namespace

void add_delay_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "delay",
       .summary = "x[t - frames], which is zero at first: as many frames out as in.",
       .time_rule = "window",
       .attributes = {{.name = "frames", .kind = AttributeKind::Integer, .doc = "The delay.", .minimum = 0},
                      {.name = "seconds",
                       .kind = AttributeKind::Number,
                       .doc = "The delay, in place of `frames`; rounded to a whole frame.",
                       .minimum = 0}},
       .build = build_delay});
  table.push_back({.name = "difference",
                   .summary = "x[t] - x[t - lag], with zeros before the signal: as many frames out as in.",
                   .time_rule = "window",
                   .attributes = {{.name = "lag",
                                   .kind = AttributeKind::Integer,
                                   .doc = "How many frames back.",
                                   .fallback = "1",
                                   .minimum = 1}},
                   .build = build_difference});
}

}  // namespace pl
