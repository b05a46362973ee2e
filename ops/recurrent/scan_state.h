#pragma once

#include <algorithm>

#include "engine/finite.h"
#include "ops/recurrent/infinities.h"
#include "pulse/plan/streamable.h"
#include "pulse/run/faint.h"

// What the two scan ops share. Both take a signal whose frames only set the pace, then the initial state, and
// then inputs of their own. A frame of the result is the state after that step.

namespace pl {

struct ScanParams {
  /// If not 0, each run of this many frames is a scan by itself, from the initial state. That is how a loop
  /// inside a window runs: its steps are made the frames of a faster signal.
  Frames period = 0;
  /// Whether the state before the step follows in each frame of the result.
  bool emits_previous = false;
  /// The state may keep these, and any infinity that it started with.
  Infinities meant;

  FrameType result(const FrameType& initial) const {
    return {{initial.size() * (emits_previous ? 2 : 1)}, initial.dtype};
  }
};

constexpr Index kInitialState = 1;
constexpr Index kFirstScanned = 2;

/// A view of a scan's state: `size` numbers, and one more that is 0 until the first step. That layout is in
/// users' files, and is the same for both ops, so a state resumes whichever of them runs the loop.
template <class T>
class ScanState {
 public:
  ScanState(const ScanParams& params, Index size, std::byte* memory)
      : period_(params.period), meant_(params.meant), size_(size), numbers_(reinterpret_cast<T*>(memory)) {}

  static Index bytes(Index size) { return (size + 1) * Index{sizeof(T)}; }
  /// The frames of a window all fall due at once, so nothing of a scan with a period outlasts a push.
  static Index saved_bytes(const ScanParams& params, Index size) {
    return params.period > 0 ? 0 : bytes(size);
  }

  /// The state before frame `t`.
  const T* before(Frames t, const T* initial) const {
    if (numbers_[size_] == 0 || (period_ > 0 && t % period_ == 0)) std::copy_n(initial, size_, numbers_);
    numbers_[size_] = 1;
    return numbers_;
  }

  /// Returns false if `next` is ruined, in which case the next frame starts again from the initial state.
  bool keep(const T* next, const T* initial) const {
    std::copy_n(next, size_, numbers_);
    flush_faint(numbers_, size_);
    if (period_ > 0 || all_finite(next, size_) || has_only_meant_infinities(next, initial)) return true;
    numbers_[size_] = 0;
    return false;
  }

 private:
  bool has_only_meant_infinities(const T* next, const T* initial) const {
    const auto [least, greatest] = std::minmax_element(initial, initial + size_);
    return std::all_of(next, next + size_, [this, low = *least, high = *greatest](T x) {
      return meant_.allow(x) || x == low || x == high;
    });
  }

  Frames period_;
  Infinities meant_;
  Index size_;
  T* numbers_;
};

/// The whole-clip result of a scan whose step is `advance(clip, t, const T* before, T* after)`.
template <class Advance>
Tensor evaluate_scan(const ScanParams& params, const Clips& clips, const Advance& advance) {
  const Index size = element_count(clips.frame_shape(kInitialState));
  Buffer memory;
  return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
    if (t == 0) memory = Buffer(ScanState<T>::bytes(size));
    const ScanState<T> state(params, size, memory.data());
    const T* initial = clips.frame<T>(kInitialState, clip, t);
    const T* before = state.before(t, initial);
    if (params.emits_previous) std::copy_n(before, size, output + size);
    advance(clip, t, before, output);
    state.keep(output, initial);
  });
}

}  // namespace pl
