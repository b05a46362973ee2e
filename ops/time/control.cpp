#include "ops/time/control.h"

#include "engine/evaluate.h"
#include "pulse/plan/enclosing.h"
#include "pulse/run/sub_plan.h"

namespace pl {
namespace {

/// Its state is the body's own, then the last input, the output for that, and whether there is one.
class ControlStep final : public Step {
 public:
  explicit ControlStep(const Graph& body)
      : body_(body),
        input_bytes_(body_.inputs()[0].type.bytes()),
        output_bytes_(body_.outputs()[0].type.bytes()) {}

  void run(const Call& call) const noexcept override {
    std::byte* input = call.state + body_.state_bytes();
    std::byte* output = input + input_bytes_;
    std::byte& is_known = output[output_bytes_];
    for (Frames i = 0; i < call.count; ++i) {
      const auto* frame = call.in<std::byte>(0, call.first + i);
      if (is_known == std::byte{0} || std::memcmp(frame, input, input_bytes_) != 0) {
        std::memcpy(input, frame, input_bytes_);
        SubPlan::Calls calls(body_, 1, call.work);
        calls.add(
            call, call.first + i, call.state, [&](Index) { return input; }, [&](Index) { return output; });
        calls.finish();
        is_known = std::byte{1};
      }
      std::memcpy(call.output + i * output_bytes_, output, output_bytes_);
    }
  }

  Index state_bytes() const override { return body_.state_bytes() + input_bytes_ + output_bytes_ + 1; }
  void reset(std::byte* state) const noexcept override { body_.reset(state); }
  Index weight_bytes() const override { return body_.weight_bytes(); }
  Index work_bytes(Index /*streams*/) const override { return body_.work_bytes(1); }

 private:
  SubPlan body_;
  Index input_bytes_;
  Index output_bytes_;
};

class Control final : public Enclosing {
 public:
  using Enclosing::Enclosing;

  OpPtr with_body(Graph graph) const override { return make_control(std::move(graph)); }
  std::string_view name() const override { return "control"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override {
    return body()[body().outputs()[0].node].type;
  }
  Tensor evaluate(const Clips& clips) const override { return pl::evaluate(body(), clips.inputs)[0]; }
  std::unique_ptr<Step> make_step(const StepContext& /*context*/) const override {
    return std::make_unique<ControlStep>(body());
  }
};

}  // namespace

OpPtr make_control(Graph body) { return std::make_shared<Control>(std::move(body)); }

}  // namespace pl
