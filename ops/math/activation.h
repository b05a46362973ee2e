#pragma once

#include "engine/gradient.h"
#include "ops/kernels/functions.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// A function of each element.
class Activation final : public Streamable, public Differentiable {
 public:
  explicit Activation(Unary function) : function_(function) {}
  const Unary& function() const { return function_; }

  std::string_view name() const override;
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;
  Backward make_backward(const BackwardContext& context) const override;

 private:
  Unary function_;
};

inline OpPtr make_activation(Unary function) { return std::make_shared<Activation>(function); }

}  // namespace pl
