#pragma once

#include "config/onnx/importer.h"

// With `context`, the results of overlapping windows are cut and joined into one signal.
//
// Take wav2vec2, which gives (T - 400) / 320 + 1 frames for T samples, with a window of 16,000 and a context
// of 3,200 at each end. Windows begin 9,600 apart, the first of them 3,200 before the clip. Each gives 49
// frames, of which frame 10 stands where the context ends, so frames 10 to 39 are kept. The joined signal is
// then cut to the length that the model would give for the whole clip, which a TimeTracer finds.

namespace pl::onnx {

/// How many input frames past the clip's end the windows must go on for. A centred STFT gives T / hop + 1
/// frames, and the last of them may fall to a window that begins at the end.
Frames reach_past_clip(const Value& result, const TimeAxis& time, const Window& window);

/// Joins the `result` of each call into one signal. `time` is where its frames lie, and how many the whole
/// clip would give. `window` is over the model's fastest input, with the context before it as its padding.
Value join_windows(const Value& result, const TimeAxis& time, const Window& window);

/// If `join_windows` threw this error, the context that it advises in place of the one that did not fit.
std::optional<Shape> advised_context(const Error& error);

}  // namespace pl::onnx
