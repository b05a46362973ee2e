#pragma once

#include <fmt/format.h>

#include "engine/error.h"
#include "pulse/plan/streamable.h"

#include <algorithm>

namespace pl {

/// Whether a saved byte is a bool.
inline bool is_flag(std::byte saved) { return saved <= std::byte{1}; }

/// Whether saved numbers can be those of frames, with room to add two.
inline bool are_frame_numbers(std::initializer_list<Frames> saved) {
  return std::min(saved) >= 0 && std::max(saved) <= Frames{1} << 60;
}

/// An op that turns one channel into events, by a `Detector`, which has
///
///     static constexpr std::string_view kName;
///     static constexpr EventKind kKind;
///     struct State;  // Plain data, which starts as zeros.
///     static bool accepts(const std::byte* saved);  // Whether bytes from a file are safe as a State.
///     std::optional<Event> next(State& state, Frames t, double x) const noexcept;
///     std::optional<Event> finish(State& state, Frames length) const noexcept;
template <class Detector>
class Detection final : public Streamable {
 public:
  explicit Detection(const Detector& detector) : detector_(detector) {}

  std::string_view name() const override { return Detector::kName; }
  EventKind events() const override { return Detector::kKind; }
  TimeRule time_rule() const override { return {.window = {.pad_after = 1}, .recurrent = true}; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    if (inputs[0].size() != 1) {
      throw Error(
          fmt::format("it watches one channel, but its input's frames are {}", to_string(inputs[0].shape)),
          "make one with 'select', 'mix' or 'norm'");
    }
    return {{kEventFrameSize}, inputs[0].dtype};
  }

  Tensor evaluate(const Clips& clips) const override {
    const Frames length = clips.length(0);
    State state{};
    return clips.for_each_frame(length + 1, [&]<class T>(Index clip, Frames t, T* output) {
      if (t == 0) state = {};
      write_event(
          t < length ? detector_.next(state, t, *clips.frame<T>(0, clip, t)) : detector_.finish(state, t), t,
          output);
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<DetectorStep>(context.output.dtype, detector_);
  }

 private:
  using State = typename Detector::State;

  template <class T>
  class DetectorStep final : public Step {
   public:
    explicit DetectorStep(const Detector& detector) : detector_(detector) {}

    void run(const Call& call) const noexcept override {
      State& state = *reinterpret_cast<State*>(call.state);
      const T* input = call.in<T>(0, call.first);
      for (Frames i = 0, t = call.first; i < call.count; ++i, ++t) {
        write_event(t < call.input_end() ? detector_.next(state, t, input[i]) : detector_.finish(state, t), t,
                    call.out<T>() + i * kEventFrameSize);
      }
    }
    Index state_bytes() const override { return sizeof(State); }
    bool accepts(const std::byte* saved) const override { return Detector::accepts(saved); }

   private:
    Detector detector_;
  };

  Detector detector_;
};

template <class Detector>
OpPtr make_detection(const Detector& detector) {
  return std::make_shared<Detection<Detector>>(detector);
}

}  // namespace pl
