#include "ops/time/gather.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ops/spec/backward.h"

namespace pl {
namespace {

Frames picked_frame(const GatherParams& params, Frames t, Index pick) {
  return params.window.start(t) + params.taps[params.rows.of(t) * params.picks + pick];
}

class GatherStep final : public Step {
 public:
  GatherStep(GatherParams params, Index frame_bytes)
      : params_(std::move(params)), frame_bytes_(frame_bytes) {}

  void run(const Call& call) const noexcept override {
    std::byte* next = call.output;
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      for (Index pick = 0; pick < params_.picks; ++pick, next += frame_bytes_)
        std::memcpy(next, call.in<std::byte>(0, picked_frame(params_, t, pick)), frame_bytes_);
    }
  }

 private:
  GatherParams params_;
  Index frame_bytes_;
};

class Gather final : public Streamable, public Differentiable {
 public:
  explicit Gather(GatherParams params) : params_(std::move(params)) {}

  std::string_view name() const override { return "gather"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return {concatenated({params_.picks}, inputs[0].shape), inputs[0].dtype};
  }
  TimeRule time_rule() const override {
    return {.window = params_.window, .least_to_start = 1, .length = params_.length, .counts_frames = true};
  }

  Tensor evaluate(const Clips& clips) const override {
    const Index size = element_count(clips.frame_shape(0));
    const Frames length =
        std::min(params_.length.frames_at(clips.graph_length), params_.window.length(clips.length(0)));
    return clips.for_each_frame(
        clips.length(0) == 0 ? 0 : length, [&]<class T>(Index clip, Frames t, T* output) {
          for (Index pick = 0; pick < params_.picks; ++pick)
            std::copy_n(clips.frame<T>(0, clip, picked_frame(params_, t, pick)), size, output + pick * size);
        });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<GatherStep>(params_, context.inputs[0].bytes());
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [params = params_, size = context.inputs[0].size()]<class T>(
                          const GradientKernels<T>& kernels, const BackwardCall& call) {
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        for (Index pick = 0; pick < params.picks; ++pick) {
          kernels.add(call.out_gradient<T>(t) + pick * size,
                      call.in_gradient<T>(0, picked_frame(params, t, pick)), size);
        }
      }
    };
    return {kernel_pass(context.output.dtype, pass)};
  }

 private:
  GatherParams params_;
};

}  // namespace

OpPtr make_gather(GatherParams params) { return std::make_shared<Gather>(std::move(params)); }

}  // namespace pl
