#pragma once

#include "config/lowering/loops/step_values.h"

namespace pl::lowering {

/// The steps of a loop, as the frames of a signal. The loop's body is then imported just once, on values with
/// no time axis, each frame of which is what the body sees in one step.
///
/// A loop along time has a step for each frame of the clip. A loop inside a window, of 30 steps say, gets a
/// signal that is 30 times as fast as the windows: each window is cut into 30 frames, and 30 frames of a
/// result are put together again. So both kinds share all that follows, and a long loop costs no more nodes
/// than a short one.
class Steps {
 public:
  static Steps along_time(Builder& builder, const Length& count);
  /// `window` is any signal with a frame for each window.
  static Steps in_window(const Value& window, Index count);

  Builder& builder() const { return values_.builder(); }
  StepValues& values() { return values_; }
  const Length& count() const { return count_; }
  /// The steps of each window, or 0 along time.
  Frames period() const { return window_ ? static_cast<Frames>(*count_.constant()) : 0; }

  /// Whether `x` changes from step to step.
  bool varies(const Value& x);
  /// `x` as an operand beside one that varies. A window's value is repeated for each of its steps.
  Value in_each_step(const Value& x);
  /// In step t, position t along the first axis of `x`.
  Value split(const Value& x);
  /// Indices that have a first axis for the steps, from their formulas in the step's number.
  Value indices_by_step(const Formulas& formulas, const Shape& shape);
  /// What `x` is in every step, along a new first axis.
  Value stacked(const Value& x);
  Value last(const Value& x);

 private:
  Steps(Builder& builder, NodeId number, const Length& count, std::optional<Value> window)
      : values_(builder, number, count), count_(count), window_(std::move(window)) {}

  /// `x`, with the steps as time along a new first axis.
  Value as_signal(const Value& x);

  StepValues values_;
  Length count_;
  std::optional<Value> window_;
};

}  // namespace pl::lowering
