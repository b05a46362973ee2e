#include <cstring>

#include "ops/attention/attention.h"

namespace pl {
namespace {

class SavedStep final : public Step {
 public:
  explicit SavedStep(Index frame_bytes) : frame_bytes_(frame_bytes) {}

  void run(const Call& call) const noexcept override {
    std::memcpy(call.output, call.in<std::byte>(0, call.first), call.count * frame_bytes_);
  }

 private:
  Index frame_bytes_;
};

class Saved final : public Streamable {
 public:
  std::string_view name() const override { return "saved"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override { return {.saves_frames = true}; }

  Tensor evaluate(const Clips& clips) const override { return clips.inputs[0]; }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<SavedStep>(context.output.bytes());
  }
};

}  // namespace

OpPtr make_saved() { return std::make_shared<Saved>(); }

}  // namespace pl
