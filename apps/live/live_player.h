#pragma once

#include <utility>

#include "apps/live/card_stream.h"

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
  LivePlayer(LivePlan live, const CardFormat& card, const Settings& settings = {});

  /// One block, with a buffer for each channel. It allocates nothing, takes no lock and makes no system call.
  void process(const float* const* inputs, float* const* outputs) noexcept;

  /// Begins a reload, by asking the callback for a copy of the stream's state. Not while `is_changing`.
  void replace(LivePlan live, const Settings& settings = {});
  /// Does nothing until the callback has made that copy. Then it carries the state over to the new plan, and
  /// hands that to the callback, which runs both until the new one is warm. The callback then crossfades, or
  /// if the delay differs, fades out and in. Throws an Error, and ends the reload, if the plan cannot catch
  /// up.
  void continue_reload();
  /// True from `replace` until a `collect` after the fade.
  bool is_changing() const { return successor_ != nullptr; }

  /// What there is to print since the last call. Plans take turns at one frame.
  std::vector<Printout> collect();
  /// The same, with the signal ended. The callback must have stopped.
  std::vector<Printout> finish();

  /// Throws an Error if a fault has stopped the plan, which then plays silence.
  void throw_if_faulted() const { current_->throw_if_faulted(); }
  /// The warnings of each plan that has ended since the last call.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  SoundLevels take_levels() { return {input_peak_.exchange(0), output_peak_.exchange(0)}; }
  /// The frames by which the plan delays its result.
  Frames delay() const { return current_->delay(); }
  /// The frames of input so far.
  Frames position() const { return input_.end(); }

 private:
  void fade(const CardStream& from, const CardStream& to, float* const* outputs) const noexcept;
  void collect_printed(std::vector<Printout>& printouts);
  void keep_warnings();

  CardFormat card_;
  FrameRing input_;
  std::unique_ptr<CardStream> current_;
  std::unique_ptr<CardStream> successor_;
  std::unique_ptr<CardStream::Handover> handover_;
  std::vector<std::string> warnings_;
  Frames next_printed_ = 0;
  Frames fade_length_;

  /// The callback fills this, and then clears it.
  std::atomic<CardStream::Handover*> wanted_ = nullptr;
  /// The callback takes the successor from here, and clears this when it has done with the old stream.
  std::atomic<CardStream*> offered_ = nullptr;
  std::atomic<float> input_peak_ = 0;
  std::atomic<float> output_peak_ = 0;

  // The callback's own.
  CardStream* playing_;
  Frames faded_ = 0;
};

}  // namespace pl
