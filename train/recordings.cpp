#include "train/recordings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"
#include "ops/shape/rearrange.h"
#include "pulse/run/clips.h"
#include "train/alignment.h"

namespace pl {
namespace {

void check_signal(const RecordedSignal& signal, const Port& port, std::string_view kind) {
  const Tensor& frames = signal.frames;
  if (frames.rank() == 0 || frames.shape()[0] == 0)
    throw Error(signal.place, "it is empty", "give a recording");
  const Shape frame(frames.shape().begin() + 1, frames.shape().end());
  if (without_unit_axes(frame) != without_unit_axes(port.type.shape)) {
    throw Error(
        signal.place,
        fmt::format("its frames are {}, and those of {} '{}' are {}",
                    to_string(frame.empty() ? Shape{1} : frame), kind, port.name, to_string(port.type.shape)),
        "give a signal whose channels match, with time first");
  }
  for (Index i = 0; i < frames.size(); ++i) {
    if (std::isfinite(frames.at(i))) continue;
    throw Error(signal.place, fmt::format("frame {} has a NaN or an infinity", i / port.type.size()),
                "mend the signal, or cut that part out");
  }
}

/// Whether every frame is like the first, but for a last bit of 16-bit audio.
bool is_silent(const Tensor& frames) {
  constexpr double kLastBit = 1.0 / 32768;
  const Index size = frames.size() / frames.shape()[0];
  for (Index i = 0; i < frames.size(); ++i) {
    const double x = frames.at(i);
    if (x != 0 && std::abs(x) != kLastBit && (i < size ? frames.size() == size : x != frames.at(i % size)))
      return false;
  }
  return true;
}

/// `signal` with `ratio` frames for each of its own, by repeating or dropping them.
Tensor at_ratio(const Tensor& signal, Ratio ratio) {
  if (ratio == Ratio{}) return signal;
  Shape sources(ratio.floor_of(signal.shape()[0]));
  for (Frames t = 0; t < std::ssize(sources); ++t) sources[t] = ratio.inverse().floor_of(t);
  return take(signal, 0, sources);
}

}  // namespace

std::vector<Tensor> Recording::input_frames() const {
  std::vector<Tensor> frames;
  for (const RecordedSignal& input : inputs) frames.push_back(input.frames);
  return frames;
}

void check_recordings(const Plan& plan, std::span<const Recording> recordings) {
  bool hears_input = false, hears_target = false;
  for (const Recording& recording : recordings) {
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      check_signal(recording.inputs[i], plan.inputs[i], "input");
      hears_input = hears_input || !is_silent(recording.inputs[i].frames);
    }
    check_signal(recording.target, plan.outputs.front(), "output");
    hears_target = hears_target || !is_silent(recording.target.frames);
  }
  if (hears_input && hears_target) return;
  throw Error(hears_input ? recordings.front().target.place : recordings.front().inputs.front().place,
              "it is silent, so there is nothing to learn from", "check the recording's channel and level");
}

Frames measure_latency(const Pipeline& pipeline, std::span<const Recording> recordings, Frames context) {
  const Port& output = pipeline.plan->outputs.front();
  for (const Recording& recording : recordings) {
    for (std::size_t i = 0; output.ratio.up > 0 && i < recording.inputs.size(); ++i) {
      const Tensor cause =
          at_ratio(recording.inputs[i].frames, output.ratio * pipeline.plan->inputs[i].ratio.inverse());
      const std::optional<Onset> target = find_onset(cause, recording.target.frames);
      if (!target) continue;
      // A pipeline may have a latency of its own. One that is still blank can respond a lookahead early.
      const Frames earliest = -output.ratio.floor_of(output.lookahead.value_or(0));
      QueuedStream stream(pipeline.plan);
      const Tensor result = stream_clips(stream, recording.input_frames()).front();
      const Onset own = find_onset(cause, result).value_or(Onset{earliest, earliest});
      // Training can make up for a latency that is too short, while the peak stays in the receptive field,
      // but never for one that is too long.
      const Frames margin = own.is_sharp && !target->is_sharp ? std::min<Frames>(32, context / 4) : 0;
      return std::max(target->lag - std::max(own.lag, earliest) - margin,
                      target->peak - std::max(own.peak, earliest + context));
    }
  }
  throw Error(recordings.front().target.place,
              fmt::format("no latency stands out between it and {}", recordings.front().inputs.front().place),
              "check that they are of the same take, and hold more than steady tones; or give --latency");
}

}  // namespace pl
