#include "ops/attention/attention.h"
#include "pulse/plan/copy_step.h"

namespace pl {
namespace {

class Saved final : public Streamable {
 public:
  std::string_view name() const override { return "saved"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override { return {.saves_frames = true}; }

  Tensor evaluate(const Clips& clips) const override { return clips.inputs[0]; }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<CopyStep>(context.output.bytes());
  }
};

}  // namespace

OpPtr make_saved() { return std::make_shared<Saved>(); }

}  // namespace pl
