#pragma once

#include "engine/gradient.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// Drops frames from each end of a signal. Its readers read the input in place, so it costs nothing.
class Crop final : public Streamable, public Differentiable {
 public:
  /// With a `length`, it also drops all that lies beyond that.
  Crop(Frames start, Frames end, std::optional<Length> length)
      : start_(start), end_(end), length_(std::move(length)) {}

  std::string_view name() const override { return "crop"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  Tensor evaluate(const Clips& clips) const override;
  TimeRule time_rule() const override {
    return {.window = {.pad_before = -start_, .pad_after = -end_}, .length = length_};
  }
  Backward make_backward(const BackwardContext& context) const override;

 private:
  Frames start_;
  Frames end_;
  std::optional<Length> length_;
};

inline OpPtr make_crop(Frames start, Frames end) { return std::make_shared<Crop>(start, end, std::nullopt); }
inline OpPtr make_crop_to(Frames start, Length length) {
  return std::make_shared<Crop>(start, 0, std::move(length));
}

}  // namespace pl
