#include "ops/time/control.h"

#include "engine/evaluate.h"
#include "ops/rewrites/rewrites.h"
#include "pulse/plan/pulsify.h"
#include "pulse/plan/streamable.h"
#include "pulse/run/runner.h"

namespace pl {
namespace {

/// Its state is the memory of the body's plan, the last input, the output for that, and whether there is one.
class ControlStep final : public Step {
 public:
  explicit ControlStep(const Graph& body)
      : plan_(pulsify(optimise(body), 1, NonFinite::PassesThrough)),
        input_bytes_(plan_->inputs[0].type.bytes()),
        output_bytes_(plan_->outputs[0].type.bytes()) {}

  void run(const Call& call) const noexcept override {
    std::byte* input = call.state + plan_->stream_bytes;
    std::byte* output = input + input_bytes_;
    std::byte& is_known = output[output_bytes_];
    for (Frames i = 0; i < call.count; ++i) {
      const auto* frame = call.in<std::byte>(0, call.first + i);
      if (is_known == std::byte{0} || std::memcmp(frame, input, input_bytes_) != 0) {
        std::memcpy(input, frame, input_bytes_);
        InputChunk offer{input, 1};
        OutputChunk room{output, 1};
        Lane lane{call.state, {&offer, 1}, {&room, 1}};
        push(*plan_->program, {&lane, 1}, call.work);
        is_known = std::byte{1};
      }
      std::memcpy(call.output + i * output_bytes_, output, output_bytes_);
    }
  }

  Index state_bytes() const override { return plan_->stream_bytes + input_bytes_ + output_bytes_ + 1; }
  void reset(std::byte* state) const noexcept override { reset_state(*plan_->program, state); }
  Index work_bytes(Index /*streams*/) const override { return plan_->scratch_bytes; }

 private:
  std::shared_ptr<const Plan> plan_;
  Index input_bytes_;
  Index output_bytes_;
};

class Control final : public Streamable {
 public:
  explicit Control(Graph body) : body_(std::move(body)) {}

  std::string_view name() const override { return "control"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override {
    return body_[body_.outputs()[0].node].type;
  }
  Tensor evaluate(const Clips& clips) const override { return pl::evaluate(body_, clips.inputs)[0]; }
  std::unique_ptr<Step> make_step(const StepContext& /*context*/) const override {
    return std::make_unique<ControlStep>(body_);
  }

 private:
  Graph body_;
};

}  // namespace

OpPtr make_control(Graph body) { return std::make_shared<Control>(std::move(body)); }

}  // namespace pl
