#include "ops/time/interpolate.h"

#include <algorithm>
#include <utility>

#include "engine/gradient.h"

namespace pl {
namespace {

/// Calls `add(input frame, weight)` for each term of output frame `t`.
template <class Add>
void for_each_term(const InterpolationParams& params, Frames t, const Add& add) {
  const Window& window = params.window;
  const Index row = params.row_of ? params.row_of(t) : t % window.upsample;
  const Frames start = window.start(t);
  for (Frames tap = 0; tap < window.taps; ++tap) {
    if (const double weight = params.weights.at(row * window.taps + tap); weight != 0 && start + tap >= 0)
      add(start + tap, weight);
  }
}

template <class T>
void add_scaled(const T* from, double weight, T* to, Index size) {
  for (Index i = 0; i < size; ++i) to[i] += static_cast<T>(weight) * from[i];
}

template <class T>
class InterpolationStep final : public Step {
 public:
  InterpolationStep(InterpolationParams params, Index size) : params_(std::move(params)), size_(size) {}

  void run(const Call& call) const noexcept override {
    T* output = call.out<T>();
    std::fill_n(output, call.count * size_, T{0});
    for (Frames t = call.first; t < call.first + call.count; ++t, output += size_) {
      for_each_term(params_, t, [&](Frames input, double weight) {
        add_scaled(call.in<T>(0, input), weight, output, size_);
      });
    }
  }

 private:
  InterpolationParams params_;
  Index size_;
};

class Interpolate final : public Streamable, public Differentiable {
 public:
  explicit Interpolate(InterpolationParams params) : params_(std::move(params)) {}

  std::string_view name() const override { return "interpolate"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override {
    return {.window = params_.window, .counts_frames = params_.row_of != nullptr};
  }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const override {
    return static_cast<double>(params_.window.taps) * static_cast<double>(output.size());
  }

  Tensor evaluate(const Clips& clips) const override {
    const Index size = clips.output.size();
    return clips.for_each_frame(params_.window.length(clips.length(0)),
                                [&]<class T>(Index clip, Frames t, T* output) {
                                  for_each_term(params_, t, [&](Frames input, double weight) {
                                    add_scaled(clips.frame<T>(0, clip, input), weight, output, size);
                                  });
                                });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<InterpolationStep>(context.output.dtype, params_, context.output.size());
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [params = params_, size = context.output.size()]<class T>(T, const BackwardCall& call) {
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        for_each_term(params, t, [&](Frames input, double weight) {
          add_scaled(call.out_gradient<T>(t), weight, call.in_gradient<T>(0, input), size);
        });
      }
    };
    return {typed_pass(context.output.dtype, pass)};
  }

 private:
  InterpolationParams params_;
};

}  // namespace

OpPtr make_interpolation(InterpolationParams params) {
  return std::make_shared<Interpolate>(std::move(params));
}

}  // namespace pl
