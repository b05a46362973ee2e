// The streaming form of a narrow conv at a pulse of one frame, where the cost of a call is mostly overhead.

#include "ops/conv/conv_kernel.h"
#include "ops/kernels/products/narrow.h"
#include "ops/kernels/products/row_conv.h"

namespace pl {
namespace {

/// Moves a first tanh out of `params`, if no residual has to come before it.
bool take_tanh(ConvParams& params) {
  if (params.activations.empty() || params.activations.front().kind != Unary::Kind::Tanh ||
      params.residual == ConvParams::Residual::First) {
    return false;
  }
  params.activations.erase(params.activations.begin());
  return true;
}

class OneRowStep final : public Step {
 public:
  OneRowStep(ConvParams params, const StepContext& context)
      : OneRowStep(take_tanh(params), params, context) {}

  void run(const Call& call) const noexcept override {
    if (call.count == 1 && !has_passes_) [[likely]]
      return conv_.kernel(conv_, call);
    run_each_frame(call);
  }

  void run_batch(std::span<const Call> calls) const noexcept override {
    run_prefetching(*this, calls, time_);
  }

  Index weight_bytes() const override { return conv_.packed.weight_bytes; }
  bool reads_whole_windows() const override { return conv_.runs < time_.taps; }

 private:
  OneRowStep(bool applies_tanh, ConvParams& params, const StepContext& context)
      : OneRowStep(applies_tanh, take_epilogue(params), params, context) {}

  OneRowStep(bool applies_tanh, const Epilogue& epilogue, const ConvParams& params,
             const StepContext& context)
      : ending_(params, context), time_(params.time()) {
    has_passes_ = ending_.has_passes();
    const Index runs = taps_join(params) ? 1 : time_.taps;
    conv_ = {.stride = time_.stride,
             .pad_before = time_.pad_before,
             .dilation = time_.dilation,
             .runs = runs,
             .depth = params.in_channels() * time_.taps / runs,
             .side_channels = side_channels(params),
             .residual_input = ending_.adds_in_kernel() ? std::ssize(context.inputs) - 1 : 0,
             .applies_tanh = applies_tanh};
    pack_row_conv(conv_, conv_matrix(params), params.bias, epilogue);
  }

  [[gnu::noinline]] void run_each_frame(const Call& call) const {
    for (Call one = call; one.first < call.first + call.count; ++one.first) {
      conv_.kernel(conv_, one);
      one.output += conv_.packed.columns * sizeof(float);
    }
    ending_.finish(call);
  }

  /// As the ending says. It is here so that a usual call does not touch the ending's cache line.
  bool has_passes_;
  RowConv conv_;
  ConvEnding<float> ending_;
  Window time_;
};

}  // namespace

bool is_one_row(const ConvParams& params, const StepContext& context) {
  const Index columns = params.out_channels();
  return context.output.dtype == DType::Float32 && context.usual_frames == 1 && params.groups == 1 &&
         context.output.size() == columns && columns > 1 && columns <= widest_row_conv() &&
         !may_pack_narrow(params.weights, columns, params.quantize);
}

std::unique_ptr<Step> make_one_row_step(const ConvParams& params, const StepContext& context) {
  return std::make_unique<OneRowStep>(params, context);
}

}  // namespace pl
