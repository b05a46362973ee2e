#include "ops/time/bound.h"

#include <algorithm>

#include "engine/fault.h"
#include "pulse/plan/copy_step.h"

namespace pl {
namespace {

Fault too_long(Frames most_frames) {
  return {.cause = "the stream is longer than the {bound} frames that it was planned for",
          .remedy = R"(raise --max-frames ("max_frames" in a pipeline), or start a new stream)",
          .bound = static_cast<double>(most_frames)};
}

class BoundStep final : public CopyStep {
 public:
  BoundStep(Frames most_frames, Index frame_bytes) : CopyStep(frame_bytes), most_frames_(most_frames) {}

  void run(const Call& call) const noexcept override {
    CopyStep::run(call);
    if (call.first + call.count > most_frames_)
      call.fail(std::max(call.first, most_frames_), too_long(most_frames_));
  }

 private:
  Frames most_frames_;
};

class Bound final : public Streamable {
 public:
  explicit Bound(Frames most_frames) : most_frames_(most_frames) {}

  std::string_view name() const override { return "bound"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override { return {.counts_frames = true}; }

  Tensor evaluate(const Clips& clips) const override {
    if (clips.length(0) > most_frames_) throw too_long(most_frames_).at_frame(most_frames_);
    return clips.inputs[0];
  }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<BoundStep>(most_frames_, context.output.bytes());
  }

 private:
  Frames most_frames_;
};

}  // namespace

OpPtr make_bound(Frames most_frames) { return std::make_shared<Bound>(most_frames); }

}  // namespace pl
