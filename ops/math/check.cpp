#include "ops/math/check.h"

#include <optional>

#include "ops/spec/backward.h"

namespace pl {
namespace {

/// With a size, the rule for indices; without one, that for divisors.
struct CheckRule {
  std::optional<double> axis_size;

  /// Writes a frame, with a harmless number for each that breaks the rule, and returns the first such fault.
  Fault apply(const double* input, double* output, Index count) const noexcept {
    Fault first;
    for (Index i = 0; i < count; ++i) {
      const double x = input[i];
      const bool is_valid = axis_size ? x >= -*axis_size && x < *axis_size : x != 0;
      output[i] = !is_valid ? (axis_size ? 0 : 1) : x < 0 ? x + axis_size.value_or(0) : x;
      if (!is_valid && !first) first = fault_for(x);
    }
    return first;
  }

  Fault fault_for(double x) const noexcept {
    if (!axis_size) return {"an integer is divided by zero", "give input that keeps the divisor from zero"};
    return {.cause = "the index {value} is out of range for an axis of {bound}",
            .remedy = "give input that keeps the index at least -{bound} and below {bound}",
            .value = x,
            .bound = *axis_size};
  }
};

class CheckStep final : public Step {
 public:
  CheckStep(CheckRule rule, Index size) : rule_(rule), size_(size) {}

  void run(const Call& call) const noexcept override {
    double* output = call.out<double>();
    for (Frames t = call.first; t < call.first + call.count; ++t, output += size_) {
      if (const Fault fault = rule_.apply(call.in<double>(0, t), output, size_)) call.fail(t, fault);
    }
  }

 private:
  CheckRule rule_;
  Index size_;
};

class Check final : public Streamable, public Differentiable {
 public:
  explicit Check(CheckRule rule) : rule_(rule) {}

  std::string_view name() const override { return "check"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }

  Tensor evaluate(const Clips& clips) const override {
    const Frames length = clips.length(0);
    const Index size = clips.output.size();
    Tensor output = clips.make_output(length);
    for (Index i = 0; i < clips.batch * length; ++i) {
      const double* frame = clips.frame<double>(0, i / length, i % length);
      if (const Fault fault = rule_.apply(frame, output.data<double>() + i * size, size))
        throw fault.at_frame(i % length);
    }
    return output;
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<CheckStep>(rule_, context.output.size());
  }
  Backward make_backward(const BackwardContext& context) const override {
    return copying_backward(context.output);
  }

 private:
  CheckRule rule_;
};

}  // namespace

OpPtr make_index_check(Index size) { return std::make_shared<Check>(CheckRule{static_cast<double>(size)}); }
OpPtr make_divisor_check() { return std::make_shared<Check>(CheckRule{}); }

}  // namespace pl
