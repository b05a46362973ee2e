#include "ops/time/framing.h"

#include <algorithm>
#include <cstring>

#include "ops/conv/geometry.h"
#include "ops/spec/backward.h"

namespace pl {
namespace {

class FrameStep final : public Step {
 public:
  FrameStep(const Window& window, Index frame_bytes)
      : window_(window),
        run_(window.dilation == 1 && frame_bytes < 256 ? window.taps : 1),
        run_bytes_(run_ * frame_bytes) {}

  void run(const Call& call) const noexcept override {
    std::byte* next = call.output;
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      for (Frames tap = 0; tap < window_.taps; tap += run_, next += run_bytes_) {
        std::memcpy(next, call.in<std::byte>(0, window_.start(t) + tap * window_.dilation), run_bytes_);
      }
    }
  }
  bool reads_whole_windows() const override { return run_ > 1; }

 private:
  Window window_;
  /// The frames in one copy.
  Frames run_;
  Index run_bytes_;
};

class Frame final : public Streamable, public Differentiable {
 public:
  explicit Frame(const Window& window) : window_(window) {}

  std::string_view name() const override { return "frame"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return {concatenated({window_.taps}, inputs[0].shape), inputs[0].dtype};
  }
  TimeRule time_rule() const override { return {.window = window_}; }

  Tensor evaluate(const Clips& clips) const override {
    const Tensor padded = pad_in_time(clips.inputs[0], window_, Tensor::filled({}, 0));
    const Index size = element_count(clips.frame_shape(0));
    const Frames length = window_.length(clips.length(0));
    return padded
        .strided({clips.batch, length, window_.taps, size},
                 {padded.shape()[1] * size, window_.stride * size, window_.dilation * size, 1})
        .reshaped(concatenated({clips.batch, length}, clips.output.shape));
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return is_framewise() ? nullptr : std::make_unique<FrameStep>(window_, context.inputs[0].bytes());
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [window = window_, size = context.inputs[0].size()]<class T>(
                          const GradientKernels<T>& kernels, const BackwardCall& call) {
      const Frames run = window.dilation == 1 ? window.taps : 1;
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        for (Frames tap = 0; tap < window.taps; tap += run) {
          kernels.add(call.out_gradient<T>(t) + tap * size,
                      call.in_gradient<T>(0, window.start(t) + tap * window.dilation), run * size);
        }
      }
    };
    return {kernel_pass(context.output.dtype, pass)};
  }

 private:
  Window window_;
};

class UnframeStep final : public Step {
 public:
  UnframeStep(Frames run, Index frame_bytes) : run_(run), frame_bytes_(frame_bytes) {}
  void run(const Call& call) const noexcept override {
    std::memcpy(call.output, call.in<std::byte>(0, call.first / run_), call.count * frame_bytes_);
  }

 private:
  Frames run_;
  Index frame_bytes_;
};

class Unframe final : public Streamable, public Differentiable {
 public:
  explicit Unframe(Frames run) : run_(run) {}

  std::string_view name() const override { return "unframe"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return {{inputs[0].shape.begin() + 1, inputs[0].shape.end()}, inputs[0].dtype};
  }
  TimeRule time_rule() const override { return {.window = {.upsample = run_}}; }
  Tensor evaluate(const Clips& clips) const override {
    return clips.inputs[0].reshaped(concatenated({clips.batch, clips.length(0) * run_}, clips.output.shape));
  }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return is_framewise() ? nullptr : std::make_unique<UnframeStep>(run_, context.output.bytes());
  }
  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [run = run_, size = context.output.size()]<class T>(const GradientKernels<T>& kernels,
                                                                          const BackwardCall& call) {
      kernels.add(call.out_gradient<T>(call.first), call.in_gradient<T>(0, call.first / run),
                  call.count * size);
    };
    return {kernel_pass(context.output.dtype, pass)};
  }

 private:
  Frames run_;
};

}  // namespace

OpPtr make_frame(Window window) { return std::make_shared<Frame>(window); }
OpPtr make_unframe(Frames run) { return std::make_shared<Unframe>(run); }

}  // namespace pl
