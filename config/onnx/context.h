#pragma once

#include "config/onnx/importer.h"

// With `context`, the results of overlapping windows are cut and joined into one signal.
//
// Take wav2vec2, which gives (T - 400) / 320 + 1 frames for T samples, with a window of 16,000 and a context
// of 3,200 at each end. Windows begin 9,600 apart, the first of them 3,200 before the clip. Each gives 49
// frames, of which frame 10 stands where the context ends, so frames 10 to 39 are kept. The joined signal is
// then cut to the length that the model would give for the whole clip.
//
// That needs the result's length as a function of T, and a window shows only one value of it: 49 frames from
// 16,000 could as well be a stride of 326. A stream knows such functions, so the model is imported as one.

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

/// How many input frames past the clip's end the windows must go on for. A centred STFT gives T / hop + 1
/// frames, and the last of them may fall to a window that begins at the end.
Frames reach_past_clip(const Value& result, const TimeAxis& time, const Window& window);

/// Joins the `result` of each call into one signal. `time` is where its frames lie, and how many the whole
/// clip would give. `window` is over the model's fastest input, with the context before it as its padding.
Value join_windows(const Value& result, const TimeAxis& time, const Window& window);

/// If `join_windows` threw this error, the context that it advises in place of the one that did not fit.
std::optional<Shape> advised_context(const Error& error);

}  // namespace pl::onnx
