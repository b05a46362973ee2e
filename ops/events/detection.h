#pragma once

#include <algorithm>
#include <array>

#include "ops/events/threshold.h"
#include "pulse/plan/detector_step.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// Whether a saved byte is a bool.
inline bool is_flag(std::byte saved) { return saved <= std::byte{1}; }

/// Whether saved numbers can be those of frames, with room to add two.
inline bool are_frame_numbers(std::initializer_list<Frames> saved) {
  return std::min(saved) >= 0 && std::max(saved) <= Frames{1} << 60;
}

/// Each detector has two: `height` and `threshold`, or `on` and `off`.
using Thresholds = std::array<Threshold, 2>;

/// An op that turns each channel of a signal into events, by a `Detector`, which has
///
///     static constexpr std::string_view kName;
///     static constexpr EventKind kKind;
///     struct State;  // For one channel. Plain data, which starts as zeros, and is in users' files.
///     static bool accepts(const std::byte* saved);  // Whether bytes from a file are safe as a State.
///     std::optional<Event> next(State&, Frames t, double x, double first, double second) const noexcept;
///     std::optional<Event> finish(State&) const noexcept;
///     std::optional<Event> active(const State&) const noexcept;
///
/// `first` and `second` are the two thresholds at that frame.
template <class Detector>
class Detection final : public Streamable {
 public:
  Detection(const Detector& detector, Thresholds thresholds)
      : detector_(detector), thresholds_(std::move(thresholds)) {}

  std::string_view name() const override { return Detector::kName; }
  EventKind events() const override { return Detector::kKind; }
  TimeRule time_rule() const override { return {.window = {.pad_after = 1}, .recurrent = true}; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    const Index channels = inputs[0].size();
    return {channels == 1 ? Shape{kEventFrameSize} : Shape{channels, kEventFrameSize}, inputs[0].dtype};
  }

  Tensor evaluate(const Clips& clips) const override {
    const Frames length = clips.length(0);
    std::vector<State> states(clips.output.size() / kEventFrameSize);
    return clips.for_each_frame(length + 1, [&]<class T>(Index clip, Frames t, T* output) {
      const auto frame_of = [&](Index input) { return clips.frame<T>(input, clip, t); };
      for (Index c = 0; c < std::ssize(states); ++c) {
        if (t == 0) states[c] = {};
        write_event(t < length ? detector_.next(states[c], t, frame_of(0)[c], thresholds_[0].at(c, frame_of),
                                                thresholds_[1].at(c, frame_of))
                               : detector_.finish(states[c]),
                    t, output + c * kEventFrameSize);
      }
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<DetectionStep>(context.output.dtype, detector_, thresholds_,
                                          context.inputs[0].size());
  }

 private:
  using State = typename Detector::State;

  template <class T>
  class DetectionStep final : public DetectorStep {
   public:
    DetectionStep(const Detector& detector, Thresholds thresholds, Index channels)
        : detector_(detector), thresholds_(std::move(thresholds)), channels_(channels) {}

    void run(const Call& call) const noexcept override {
      for (Index channel = 0; channel < channels_; ++channel) run_channel(call, channel);
    }

    std::optional<Event> active(const std::byte* state, Index channel) const noexcept override {
      return detector_.active(reinterpret_cast<const State*>(state)[channel]);
    }

    Index state_bytes() const override { return checked_product(channels_, Index{sizeof(State)}); }
    bool accepts(const std::byte* saved) const override {
      for (Index channel = 0; channel < channels_; ++channel) {
        if (!Detector::accepts(saved + channel * sizeof(State))) return false;
      }
      return true;
    }

   private:
    void run_channel(const Call& call, Index channel) const noexcept {
      State& state = reinterpret_cast<State*>(call.state)[channel];
      const auto frame_of = [&](Index input) { return call.in<T>(input, call.first); };
      const auto first = thresholds_[0].from<T>(channel, frame_of);
      const auto second = thresholds_[1].from<T>(channel, frame_of);
      const T* input = frame_of(0) + channel;
      const Frames end = call.input_end();
      for (Frames i = 0, t = call.first; i < call.count; ++i, ++t) {
        write_event(t < end ? detector_.next(state, t, input[i * channels_], first[i], second[i])
                            : detector_.finish(state),
                    t, call.out<T>() + (i * channels_ + channel) * kEventFrameSize);
      }
    }

    Detector detector_;
    Thresholds thresholds_;
    Index channels_;
  };

  Detector detector_;
  Thresholds thresholds_;
};

/// Adds a detector of the request's inputs, which by now include those of its live thresholds.
template <class Detector>
NodeId add_detection(const NodeRequest& request, const Detector& detector, const Thresholds& thresholds) {
  return request.add(std::make_shared<Detection<Detector>>(detector, thresholds), request.inputs);
}

}  // namespace pl
