#pragma once

#include "ops/recurrent/scan_state.h"
#include "pulse/plan/enclosing.h"

namespace pl {

/// Calls a framewise graph once a frame, to take a state from one frame to the next. The state has one part
/// for each of the body's outputs, and the body's first inputs are those parts. They all have one precision,
/// and lie end to end in the initial state and in the result. The body's other inputs are the op's, from
/// kFirstScanned on.
class Scan final : public Enclosing {
 public:
  Scan(Graph graph, ScanParams params) : Enclosing(std::move(graph)), params_(params) {}
  const ScanParams& params() const { return params_; }

  OpPtr with_body(Graph graph) const override { return std::make_shared<Scan>(std::move(graph), params_); }
  std::string_view name() const override { return "scan"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return params_.result(inputs[kInitialState]);
  }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& /*output*/) const override {
    return body_macs();
  }
  TimeRule time_rule() const override { return {.recurrent = true}; }
  Tensor evaluate(const Clips& clips) const override;
  std::unique_ptr<Step> make_step(const StepContext& context) const override;

 private:
  ScanParams params_;
};

/// The `meant` of a scan of this body, on these nodes of `graph`.
Infinities meant_in_scan(const Graph& body, const Graph& graph, std::span<const NodeId> inputs);

}  // namespace pl
