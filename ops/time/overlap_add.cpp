#include "ops/time/overlap_add.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "engine/error.h"
#include "engine/gradient.h"
#include "ops/kernels/elementwise.h"

namespace pl {
namespace {

/// The least that a sum is divided by. Windows fade to nothing at the signal's ends, where dividing by their
/// true weight would only magnify errors. Throws if they do so all along it.
double least_divisor(const std::vector<double>& window, Frames hop) {
  constexpr double kGap = 1e-11;  // As in PyTorch.
  double least = 1e-4;
  for (Index phase = 0; phase < hop; ++phase) {
    double weight = 0;
    for (Index i = phase; i < std::ssize(window); i += hop) weight += window[i] * window[i];
    if (weight < kGap) {
      throw Error(fmt::format("windows of {} frames, {} apart, leave gaps that cannot be rebuilt",
                              window.size(), hop),
                  "use a smaller 'hop', such as half the window");
    }
    least = std::min(least, weight);
  }
  return least;
}

template <class T>
class OverlapAddStep final : public Step {
 public:
  OverlapAddStep(const std::vector<double>& window, Frames hop, Index channels, std::optional<double> least)
      : window_(window.begin(), window.end()), hop_(hop), channels_(channels), least_(least) {}

  void run(const Call& call) const noexcept override {
    T* output = call.out<T>();
    for (Frames t = call.first, end = call.first + call.count; t < end;) {
      const Frames count = std::min(hop_ - t % hop_, end - t);
      sum_within_a_hop(call, t, count, output);
      t += count;
      output += count * channels_;
    }
  }
  Index work_bytes(Index /*streams*/) const override { return hop_ * Index{sizeof(T)}; }

 private:
  void sum_within_a_hop(const Call& call, Frames first, Frames count, T* output) const {
    const Index size = std::ssize(window_);
    T* weights = reinterpret_cast<T*>(call.work);
    std::fill_n(weights, count, T{0});
    std::fill_n(output, count * channels_, T{0});
    for (Frames source = std::min(first / hop_, call.input_end() - 1); source >= 0; --source) {
      const Index offset = first - source * hop_;
      if (offset >= size) break;
      const Index overlap = std::min(count, size - offset);
      if (!least_ && channels_ == 1) {
        add_({output}, {call.in<T>(0, source) + offset}, output, 0, 1, overlap);
        continue;
      }
      const T* window = window_.data() + offset;
      if (least_) {
        for (Index i = 0; i < overlap; ++i) weights[i] += window[i] * window[i];
      }
      for (Index channel = 0; channel < channels_; ++channel) {
        const T* samples = call.in<T>(0, source) + channel * size + offset;
        for (Index i = 0; i < overlap; ++i) output[i * channels_ + channel] += window[i] * samples[i];
      }
    }
    if (!least_) return;
    for (Index i = 0; i < count; ++i) {
      const T scale = 1 / std::max(weights[i], static_cast<T>(*least_));
      for (Index channel = 0; channel < channels_; ++channel) output[i * channels_ + channel] *= scale;
    }
  }

  std::vector<T> window_;
  Frames hop_;
  Index channels_;
  std::optional<double> least_;
  BinaryKernel<T> add_ = binary_kernel<T>(Binary::Add);
};

class OverlapAdd final : public Streamable, public Differentiable {
 public:
  /// Without a least divisor, the sums are not divided.
  OverlapAdd(std::vector<double> window, Frames hop, std::optional<double> least)
      : window_(std::move(window)), hop_(hop), least_(least) {}

  std::string_view name() const override { return "overlap_add"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    const Shape& shape = inputs[0].shape;
    return {shape.size() == 1 ? Shape{1} : Shape(shape.begin(), shape.end() - 1), inputs[0].dtype};
  }
  TimeRule time_rule() const override {
    const Frames overlaps = ceil_div(size(), hop_);
    return {
        .window = {.taps = overlaps, .pad_before = overlaps - 1, .pad_after = overlaps - 1, .upsample = hop_},
        .least_to_start = 1};
  }

  Tensor evaluate(const Clips& clips) const override {
    const Frames sources = clips.length(0);
    const Frames length = sources == 0 ? 0 : time_rule().window.length(sources);
    return clips.for_each_frame(length, [&]<class T>(Index clip, Frames t, T* output) {
      for (Index channel = 0; channel < clips.output.size(); ++channel) {
        double sum = 0, weight = 0;
        for (Index i = t % hop_; i < std::min(size(), t + 1); i += hop_) {
          if ((t - i) / hop_ >= sources) continue;
          sum += window_[i] * clips.frame<T>(0, clip, (t - i) / hop_)[channel * size() + i];
          weight += window_[i] * window_[i];
        }
        output[channel] = static_cast<T>(least_ ? sum / std::max(weight, *least_) : sum);
      }
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<OverlapAddStep>(context.output.dtype, window_, hop_, context.output.size(),
                                           least_);
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [window = window_, hop = hop_, least = least_,
                       channels = context.output.size()]<class T>(T, const BackwardCall& call) {
      const Index size = std::ssize(window);
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        const Index begin = std::max(t % hop, t - (call.input_end - 1) * hop);
        const Index end = std::min(size, t + 1);
        double weight = 0;
        for (Index i = begin; i < end; i += hop) weight += window[i] * window[i];
        for (Index i = begin; i < end; i += hop) {
          const auto share = static_cast<T>(least ? window[i] / std::max(weight, *least) : window[i]);
          for (Index channel = 0; channel < channels; ++channel)
            call.in_gradient<T>(0, (t - i) / hop)[channel * size + i] +=
                share * call.out_gradient<T>(t)[channel];
        }
      }
    };
    return {typed_pass(context.output.dtype, pass)};
  }

 private:
  Index size() const { return std::ssize(window_); }

  std::vector<double> window_;
  Frames hop_;
  std::optional<double> least_;
};

}  // namespace

OpPtr make_overlap_add(std::vector<double> window, Frames hop) {
  const double least = least_divisor(window, hop);
  return std::make_shared<OverlapAdd>(std::move(window), hop, least);
}

OpPtr make_overlap_sum(Index size, Frames hop) {
  return std::make_shared<OverlapAdd>(std::vector<double>(size, 1), hop, std::nullopt);
}

}  // namespace pl
