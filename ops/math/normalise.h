#pragma once

#include <optional>

#include "ops/kernels/normalise.h"
#include "pulse/plan/streamable.h"

namespace pl {

struct NormaliseParams {
  Normalisation kind;
  /// Each run of so many neighbouring elements of a frame is normalised by itself.
  Index size;
  double epsilon = 0;
  /// For Layer and Rms: [size] each, applied in this order.
  std::optional<Tensor> scales;
  std::optional<Tensor> shifts;
};

/// A layer norm, an RMS norm or a softmax, as one step. Graphs spell these out, so that they can be trained,
/// and a rewrite finds them.
class Normalise final : public Streamable {
 public:
  explicit Normalise(NormaliseParams params) : params_(std::move(params)) {}
  const NormaliseParams& params() const { return params_; }

  std::string_view name() const override;
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;

 private:
  NormaliseParams params_;
};

inline OpPtr make_normalise(NormaliseParams params) { return std::make_shared<Normalise>(std::move(params)); }

}  // namespace pl
