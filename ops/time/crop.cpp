#include "ops/time/crop.h"

#include "ops/spec/backward.h"
#include "ops/spec/op_spec.h"

namespace pl {

Tensor Crop::evaluate(const Clips& clips) const {
  Frames frames = time_rule().window.length(clips.length(0));
  if (length_) frames = std::min(frames, length_->frames_at(clips.graph_length));
  return clips.inputs[0].sliced(1, start_, start_ + frames);
}

Backward Crop::make_backward(const BackwardContext& context) const {
  return copying_backward(context.output, start_);
}

void add_crop_ops(std::vector<OpSpec>& table) {
  table.push_back({.name = "crop",
                   .summary = "Drops frames from the ends of the signal.",
                   .time_rule = "window",
                   .attributes = {{.name = "start",
                                   .kind = AttributeKind::Integer,
                                   .doc = "The frames dropped at the start.",
                                   .fallback = "0",
                                   .minimum = 0},
                                  {.name = "end",
                                   .kind = AttributeKind::Integer,
                                   .doc = "The frames dropped at the end.",
                                   .fallback = "0",
                                   .minimum = 0}},
                   .build = [](NodeRequest& request) {
                     return request.add(make_crop(request.get<Index>("start"), request.get<Index>("end")),
                                        request.inputs);
                   }});
}

}  // namespace pl
