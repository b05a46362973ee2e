#pragma once

#include "engine/gradient.h"
#include "pulse/plan/streamable.h"

namespace pl {

enum class PadMode { Constant, Reflect, Edge, Wrap };

struct PadParams {
  Frames before = 0;
  Frames after = 0;
  /// Any but Wrap, which would need the end of the signal first.
  PadMode mode = PadMode::Constant;
  double value = 0;
  /// The result's length, if the padding at the end varies with the input's. `after` is then its most.
  std::optional<Length> length;
};

/// Adds frames to each end of a signal.
class Pad final : public Streamable, public Differentiable {
 public:
  explicit Pad(PadParams params) : params_(std::move(params)) {}
  const PadParams& params() const { return params_; }

  std::string_view name() const override { return "pad"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  Tensor evaluate(const Clips& clips) const override;
  TimeRule time_rule() const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;
  Backward make_backward(const BackwardContext& context) const override;

 private:
  PadParams params_;
};

inline OpPtr make_pad(PadParams params) { return std::make_shared<Pad>(std::move(params)); }

/// `tensor` with one axis padded, or cut where a pad is negative. Constant padding holds `fill`.
Tensor pad_axis(const Tensor& tensor, Index axis, Index before, Index after, PadMode mode, double fill);

}  // namespace pl
