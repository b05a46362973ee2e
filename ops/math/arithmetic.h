#pragma once

#include "engine/gradient.h"
#include "ops/kernels/functions.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// A function of two inputs, whose frames broadcast as in NumPy.
class Arithmetic final : public Streamable, public Differentiable {
 public:
  explicit Arithmetic(Binary function) : function_(function) {}
  Binary function() const { return function_; }

  std::string_view name() const override;
  FrameType infer(std::span<const FrameType> inputs) const override {
    return {broadcast(inputs[0].shape, inputs[1].shape), inputs[0].dtype};
  }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;
  Backward make_backward(const BackwardContext& context) const override;

 private:
  Binary function_;
};

/// Adds signals with frames of one size, from left to right, in one pass.
class Sum final : public Streamable {
 public:
  explicit Sum(Shape shape) : shape_(std::move(shape)) {}

  std::string_view name() const override { return "sum"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return {shape_, inputs[0].dtype}; }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;

 private:
  Shape shape_;
};

inline OpPtr make_arithmetic(Binary function) { return std::make_shared<Arithmetic>(function); }

}  // namespace pl
