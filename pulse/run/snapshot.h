#pragma once

#include <vector>

#include "pulse/plan/plan.h"
#include "pulse/run/saved_state.h"

namespace pl {

/// Copies a stream's SavedState out of its memory. All allocation is in the constructor, so that an audio
/// callback can do the copying.
class Snapshot {
 public:
  explicit Snapshot(const Plan& plan);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  /// Writes to all the memory that `take` will, which then causes no page fault.
  void prefault();
  /// No input may have ended.
  void take(std::byte* state) noexcept;
  SavedState release() && { return std::move(saved_); }

 private:
  const Plan& plan_;
  SavedState saved_;
  /// The records of the inputs, the outputs, the recorded stages and the parameters, in that order.
  std::vector<SavedState::Record*> records_;
};

/// Throws an Error if an input has ended.
SavedState save_state(const Plan& plan, std::byte* state);

}  // namespace pl
