#pragma once

#include <array>

#include "pulse/run/runner.h"

namespace pl {

/// The plan of an Enclosing op's body, which runs inside that op's step, one frame a call. It owns no memory
/// of a stream's: the step sets aside part of its own state and work area for it.
class SubPlan {
 public:
  explicit SubPlan(const Graph& body);

  const std::vector<Port>& inputs() const { return plan_->inputs; }
  const std::vector<Port>& outputs() const { return plan_->outputs; }
  bool gains_from_batching() const { return plan_->program->lanes > 1; }

  Index state_bytes() const { return plan_->stream_bytes; }
  void reset(std::byte* state) const noexcept { reset_state(*plan_->program, state); }
  Index work_bytes(Index streams) const;
  Index weight_bytes() const { return plan_->weight_bytes(); }

  /// Gathers calls from up to `streams` streams, and runs them in batches. `work` has `work_bytes(streams)`.
  class Calls {
   public:
    Calls(const SubPlan& plan, Index streams, std::byte* work) noexcept;

    /// Input i is at `input_at(i)`, and output i goes to `output_at(i)`. All inputs are taken in before any
    /// output is written, so the two may be the same place. The call may be put off until `finish`. A fault
    /// or a restart in the body is reported as one of frame `t` of `outer`.
    template <class InputAt, class OutputAt>
    void add(const Call& outer, Frames t, std::byte* state, InputAt input_at, OutputAt output_at) noexcept {
      callers_[waiting_] = {&outer, t};
      const Lane& lane = next_lane(state);
      for (Index i = 0; i < std::ssize(lane.inputs); ++i) lane.inputs[i] = {input_at(i), 1};
      for (Index i = 0; i < std::ssize(lane.outputs); ++i) lane.outputs[i] = {output_at(i), 1};
      if (waiting_ == most_lanes_) finish();
    }
    void finish() noexcept;

   private:
    struct Caller {
      const Call* call;
      Frames frame;
    };

    const Lane& next_lane(std::byte* state) noexcept;

    const SubPlan& plan_;
    Index most_lanes_;
    /// The chunks of each lane, and then the plan's workspace.
    std::byte* work_;
    std::array<Lane, kMostLanes> lanes_;
    std::array<Caller, kMostLanes> callers_;
    Index waiting_ = 0;
  };

 private:
  Index lanes_for(Index streams) const { return std::min(streams, plan_->program->lanes); }

  std::shared_ptr<const Plan> plan_;
  /// The bytes of one lane's InputChunks and OutputChunks.
  Index chunk_bytes_;
};

}  // namespace pl
