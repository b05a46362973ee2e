#pragma once

#include "engine/counted_vector.h"
#include "ops/kernels/recurrences/linear.h"
#include "ops/recurrent/scan_state.h"

namespace pl {

/// A scan in which each element of the state is a linear function of itself, and perhaps of one other. Its
/// own inputs are the coefficients of `form`: a, b and for a coupled one c, each of the state's size and
/// precision.
class LinearScan final : public Streamable {
 public:
  using Partners = CountedVector<std::int32_t>;

  explicit LinearScan(LinearForm form, ScanParams params = {}, Partners partners = {})
      : form_(form), params_(params), partners_(std::move(partners)) {}
  LinearForm form() const { return form_; }

  std::string_view name() const override { return form_ == LinearForm::Log ? "log_scan" : "linear_scan"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return params_.result(inputs[kInitialState]);
  }
  double macs(std::span<const FrameType> inputs, const FrameType& /*output*/) const override {
    return static_cast<double>(inputs[kInitialState].size()) * (form_ == LinearForm::Coupled ? 2 : 1);
  }
  TimeRule time_rule() const override { return {.recurrent = true}; }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;

 private:
  LinearForm form_;
  ScanParams params_;
  Partners partners_;
};

}  // namespace pl
