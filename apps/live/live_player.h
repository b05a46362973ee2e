#pragma once

#include <map>

#include "apps/live/voice.h"

namespace pl {

/// The largest magnitudes since they were last asked for.
struct SoundLevels {
  float input = 0;
  float output = 0;
};

/// A pipeline between a sound card's input and output, which can be replaced while it plays. `process` is
/// for the card's callback, and all else for one other thread.
class LivePlayer {
 public:
  /// Live parameters by their position in the plan.
  using Settings = std::map<Index, double>;

  LivePlayer(LivePlan live, const CardFormat& card, const Settings& settings = {});

  /// One block, with a buffer for each channel. It allocates nothing, takes no lock and makes no system call.
  void process(const float* const* inputs, float* const* outputs) noexcept;

  /// Warms a plan on the recent input, and hands it to the callback. That crossfades to it, or if the delay
  /// differs, fades out and in. Throws an Error if it cannot catch up. Not while `is_changing`.
  void replace(LivePlan live, const Settings& settings = {});
  /// True from `replace` until a `collect` after the fade.
  bool is_changing() const { return successor_ != nullptr; }

  /// What there is to print since the last call. Plans take turns at one frame.
  std::vector<Printout> collect();
  /// The same, with the signal ended. The callback must have stopped.
  std::vector<Printout> finish();

  SoundLevels take_levels() { return {input_peak_.exchange(0), output_peak_.exchange(0)}; }
  /// The frames by which the plan delays its result.
  Frames delay() const { return voice_->delay(); }
  /// The frames of input so far.
  Frames position() const { return input_.end(); }

 private:
  void fade(const Voice& from, const Voice& to, float* const* outputs) const noexcept;
  void collect_printed(std::vector<Printout>& printouts);

  CardFormat card_;
  FrameRing input_;
  std::unique_ptr<Voice> voice_;
  std::unique_ptr<Voice> successor_;
  Frames next_printed_ = 0;
  Frames fade_length_;

  /// The callback takes the successor from here, and clears this when it has done with the old voice.
  std::atomic<Voice*> offered_ = nullptr;
  std::atomic<float> input_peak_ = 0;
  std::atomic<float> output_peak_ = 0;

  // The callback's own.
  Voice* playing_;
  Frames faded_ = 0;
};

}  // namespace pl
