#include "config/onnx/time_tracer.h"

#include "pulse/time/ratio.h"

namespace pl::onnx {

Watcher TimeTracer::watch_window() {
  return [this](const NodeData& node, NamedValues& values, const Error* /*refusal*/) {
    constexpr Index kLongestSetting = 64;
    for (const std::string& name : node.outputs) {
      const auto found = values.find(name);
      if (found == values.end() || !is_plain(found->second)) continue;
      const Value& value = found->second;
      InWindow& noted = in_window_[name] = {value.shape, value.element};
      if (value.is_constant() && value.size() <= kLongestSetting) noted.numbers = value.tensor();
    }
  };
}

Watcher TimeTracer::watch_stream(Builder& builder) {
  return [this, &builder](const NodeData& node, NamedValues& values, const Error* refusal) {
    if (refusal != nullptr && refusal->is_over_limit()) throw *refusal;
    for (const std::string& name : node.outputs) {
      if (!in_window_.contains(name)) continue;
      const auto& [shape, element, numbers] = in_window_.at(name);
      if (refusal != nullptr || !values.contains(name) || !agrees(values.at(name), shape)) {
        const std::optional<TimeAxis> time = numbers ? std::nullopt : carry_time(node, values, shape);
        Shape frame = shape;
        if (time) frame[time->axis] = 1;
        Value blank = builder.constant(numbers ? *numbers : Tensor::filled(frame, 1), element);
        blank.time = time;
        values.insert_or_assign(name, builder.signal(blank));
      }
      const Value& value = values.at(name);
      if (value.time && value.shape[value.time->axis] == value.time->inner)
        times_.insert_or_assign(name, TimeAxis{value.time->axis, value.dimension(value.time->axis)});
    }
  };
}

std::optional<TimeAxis> TimeTracer::time_of(const std::string& tensor) const {
  const auto found = times_.find(tensor);
  if (found == times_.end() || found->second.length.slope() <= 0) return std::nullopt;
  return found->second;
}

bool TimeTracer::agrees(const Value& value, const Shape& shape) const {
  if (value.rank() != std::ssize(shape)) return false;
  for (Index axis = 0; axis < value.rank(); ++axis) {
    if (value.dimension(axis).frames_at(window_) != shape[axis]) return false;
  }
  return true;
}

std::optional<TimeAxis> TimeTracer::carry_time(const NodeData& node, const NamedValues& values,
                                               const Shape& shape) const {
  const Index rank = std::ssize(shape);
  for (const std::string& name : node.inputs) {
    const auto input = values.find(name);
    if (input == values.end() || !input->second.time) continue;
    const Value& x = input->second;
    const Length length = x.dimension(x.time->axis);
    const Frames frames = length.frames_at(window_);
    // Most ops leave an axis where it is, counted from the end or from the start.
    const Index from_end = x.time->axis + rank - x.rank();
    for (const Index axis : concatenated({from_end, x.time->axis}, identity_order(rank))) {
      const bool may_move = x.rank() != rank || axis == from_end || node.type == "Reshape" ||
                            node.type == "Transpose" || node.type == "Einsum";
      if (may_move && axis >= 0 && axis < rank && shape[axis] == frames) return TimeAxis{axis, length};
    }
    if (x.rank() != rank || frames == 0 || shape[from_end] <= 1) continue;
    const auto size = static_cast<double>(shape[from_end]);
    if (node.type == "Slice" || node.type == "Pad" || node.type == "Concat")
      return TimeAxis{from_end, length + (size - static_cast<double>(frames))};
    if (node.type == "Resize" || node.type == "Upsample") {
      const Ratio scale = Ratio::of(shape[from_end], frames);
      return TimeAxis{from_end, length.through({.stride = scale.down, .upsample = scale.up})};
    }
  }
  return std::nullopt;
}

}  // namespace pl::onnx
