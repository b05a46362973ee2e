#pragma once

#include "config/onnx/importer.h"

// To join the results of windows (context.h), a result's length must be known as a function of T. A window
// shows only one value of it: 49 frames from 16,000 fit a stride of 320 as well as one of 326. A stream knows
// such functions, so the model is imported as one.

namespace pl::onnx {

/// Follows time to the outputs of a model that cannot stream. Where a node is refused, its result is replaced
/// by a blank one of the shape that it had in the window, with time on the axis that is as long as in its
/// input.
class TimeTracer {
 public:
  /// The length of the model's fastest input in a window.
  explicit TimeTracer(Frames window) : window_(window) {}

  /// For the import on windows, which comes first.
  Watcher watch_window();
  /// For the import as a stream, with a builder that is then thrown away.
  Watcher watch_stream(Builder& builder);

  /// The axis of a tensor that holds time, with the whole of its length. Nothing if none does.
  std::optional<TimeAxis> time_of(const std::string& tensor) const;

 private:
  struct InWindow {
    Shape shape;
    Element element;
    /// For a short constant, which later nodes may take as a setting.
    std::optional<Tensor> numbers;
  };

  /// Whether a value of the stream has this shape when the clip is as long as the window.
  bool agrees(const Value& value, const Shape& shape) const;
  std::optional<TimeAxis> carry_time(const NodeData& node, const NamedValues& values,
                                     const Shape& shape) const;

  Frames window_;
  std::map<std::string, InWindow> in_window_;
  std::map<std::string, TimeAxis> times_;
};

}  // namespace pl::onnx
