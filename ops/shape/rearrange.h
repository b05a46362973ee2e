#pragma once

#include <cstdint>

#include "engine/counted_vector.h"
#include "engine/gradient.h"
#include "pulse/plan/streamable.h"

// Moving elements within a frame. One op does it all, from a table of where each element comes from. The
// table is made by doing the wanted move to a tensor of positions, and two in a row compose into one.

namespace pl {

/// first, first + 1, ... in the given shape.
Tensor positions(const Shape& shape, Index first = 0);

/// Throws unless the parts agree on every other axis.
Tensor concatenate(const std::vector<Tensor>& parts, Index axis);

/// The given positions along `axis`, in order.
Tensor take(const Tensor& tensor, Index axis, std::span<const Index> indices);

/// Each output element is a copy of an input element. The inputs' elements are numbered in one sequence.
class Remap final : public Streamable, public Differentiable {
 public:
  using Sources = CountedVector<std::int32_t>;

  Remap(Shape shape, Sources sources) : shape_(std::move(shape)), sources_(std::move(sources)) {}
  const Sources& sources() const { return sources_; }

  std::string_view name() const override { return "remap"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return {shape_, inputs[0].dtype}; }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;
  Backward make_backward(const BackwardContext& context) const override;

 private:
  Shape shape_;
  Sources sources_;
};

/// The same elements in another shape. It costs nothing.
class Reshape final : public Streamable, public Differentiable {
 public:
  explicit Reshape(Shape shape) : shape_(std::move(shape)) {}

  std::string_view name() const override { return "reshape"; }
  FrameType infer(std::span<const FrameType> inputs) const override;
  Tensor evaluate(const Clips& clips) const override;
  Backward make_backward(const BackwardContext& context) const override;

 private:
  Shape shape_;
};

/// `sources` has the output's shape.
OpPtr make_remap(const Tensor& sources);
OpPtr make_transpose(const Shape& shape, const Shape& order);
/// The given positions along `axis`. Its cost follows their number, however large the frame is.
OpPtr make_take(const Shape& shape, Index axis, std::span<const Index> indices);
inline OpPtr make_reshape(Shape shape) { return std::make_shared<Reshape>(std::move(shape)); }

}  // namespace pl
