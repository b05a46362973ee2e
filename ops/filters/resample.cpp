#include "ops/filters/resample.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"
#include "engine/gradient.h"
#include "engine/limits.h"
#include "ops/filters/design/windowed_sinc.h"
#include "ops/kernels/polyphase.h"
#include "ops/kernels/spectral.h"
#include "ops/spec/signal_attributes.h"
#include "pulse/time/ratio.h"

namespace pl {
namespace {

/// A low-pass filter's taps for each of several phases: positions from one input frame to the next. An output
/// frame's position comes from its number in whole arithmetic, so it never drifts.
class PhaseTable {
 public:
  PhaseTable(Ratio ratio, const ResampleQuality& quality) : ratio_(ratio) {
    // Kaiser's formulas are estimates, and an image adds to the ripple.
    constexpr double kMargin = 10;
    const double edge = std::min(1., ratio.value()) / 2;
    const KaiserSinc response(edge * quality.passband, edge, quality.attenuation + kMargin);
    // With more phases than this, blending two neighbours is as good as a row of its own.
    const double enough = 12 * edge * std::pow(10, quality.attenuation / 40);
    phases_ = std::min(ratio.up, static_cast<Index>(std::ceil(enough)));
    constexpr double kMostTaps = 1 << 24;
    if (2 * response.reach() * static_cast<double>(phases_ + 1) > kMostTaps) {
      throw Error(fmt::format("a ratio of {} needs too long a filter", to_string(ratio)),
                  "resample in two steps, or lower 'passband' or 'attenuation'");
    }
    const auto reach = static_cast<Frames>(std::ceil(response.reach()));
    window_ = {.taps = 2 * reach,
               .stride = ratio.down,
               .pad_before = reach - 1,
               .pad_after = reach,
               .upsample = ratio.up};
    // Each entry is a sinc times a window.
    spend_work(static_cast<double>((phases_ + 1) * window_.taps) * (cost::kFunction + 2 * cost::kDivision));
    table_ = Tensor({phases_ + 1, window_.taps}, DType::Float64);
    for (Index i = 0; i < table_.size(); ++i) {
      const Index phase = i / window_.taps;
      const double position = static_cast<double>(phase) / static_cast<double>(phases_);
      table_.set(i, response(static_cast<double>(i % window_.taps - window_.pad_before) - position));
    }
  }

  const Window& window() const { return window_; }
  /// [phases + 1, taps]
  const Tensor& table() const { return table_; }

  /// Output frame `t` takes the taps from `row` on, and a share `blend` of the next row's.
  struct Phase {
    Index row;
    double blend;
  };
  Phase phase(Frames t) const {
    const Index within = t * ratio_.down % ratio_.up;
    if (phases_ == ratio_.up) return {within * window_.taps, 0};
    return {within * phases_ / ratio_.up * window_.taps,
            static_cast<double>(within * phases_ % ratio_.up) / static_cast<double>(ratio_.up)};
  }

 private:
  Ratio ratio_;
  Index phases_;
  Window window_;
  Tensor table_;
};

template <class T>
class ResampleStep final : public Step {
 public:
  ResampleStep(const PhaseTable& filter, Edges edges, const StepContext& context)
      : window_(filter.window()),
        edges_(edges),
        table_({filter.table().shape()[0], round_up(window_.taps, kWholeVectors)}, kDTypeOf<T>),
        polyphase_{.rows = table_.data<T>(),
                   .row_width = table_.shape()[1],
                   .taps = window_.taps,
                   .phases = table_.shape()[0] - 1,
                   .up = window_.upsample,
                   .down = window_.stride},
        channels_(context.output.size()),
        most_frames_(context.most_frames) {
    for (Index row = 0; row <= polyphase_.phases; ++row) {
      for (Frames k = 0; k < window_.taps; ++k)
        table_.set(row * polyphase_.row_width + k, filter.table().at(row * window_.taps + k));
    }
  }

  void run(const Call& call) const noexcept override {
    const Frames oldest = window_.start(call.first);
    const Frames span = window_.start(call.first + call.count - 1) + window_.taps - oldest;
    const Index within = call.first * window_.stride % window_.upsample;
    for (Index channel = 0; channel < channels_; ++channel) {
      const T* samples = one_channel(call, channel, oldest, span);
      kernel_(polyphase_, samples, within, call.out<T>() + channel, channels_, call.count);
    }
  }

  bool reads_whole_windows() const override { return true; }
  Index work_bytes(Index /*streams*/) const override {
    const Frames span = ceil_div(most_frames_ * window_.stride, window_.upsample) + window_.taps;
    return channels_ == 1 && edges_ == Edges::Zeros ? 0 : span * Index{sizeof(T)};
  }

 private:
  /// `count` samples of a channel side by side, from frame `oldest` on. A window that passes an end of the
  /// signal also covers that end's frame, so holding it needs no more history.
  const T* one_channel(const Call& call, Index channel, Frames oldest, Frames count) const {
    const T* interleaved = call.in<T>(0, oldest) + channel;
    const Frames first = std::max<Frames>(-oldest, 0);
    const Frames end = std::min(call.input_end() - oldest, count);
    const bool holds = edges_ == Edges::Hold && (first > 0 || end < count);
    if (channels_ == 1 && !holds) return interleaved;

    T* work = reinterpret_cast<T*>(call.work);
    for (Frames t = 0; t < count; ++t) work[t] = interleaved[t * channels_];
    if (holds) {
      std::fill(work, work + first, work[first]);
      std::fill(work + end, work + count, work[end - 1]);
    }
    return work;
  }

  Window window_;
  Edges edges_;
  Tensor table_;
  Polyphase<T> polyphase_;
  Index channels_;
  Frames most_frames_;
  PolyphaseKernel<T> kernel_ = polyphase_kernel<T>();
};

class Resample final : public Streamable, public Differentiable {
 public:
  Resample(Ratio ratio, Edges edges, const ResampleQuality& quality)
      : filter_(ratio, quality), edges_(edges) {}

  std::string_view name() const override { return "resample"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override { return {.window = filter_.window()}; }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const override {
    return static_cast<double>(output.size() * filter_.window().taps);
  }

  Tensor evaluate(const Clips& clips) const override {
    const Window& window = filter_.window();
    const Frames length = clips.length(0);
    const Index channels = clips.output.size();
    return clips.for_each_frame(window.length(length), [&]<class T>(Index clip, Frames t, T* output) {
      const auto [row, blend] = filter_.phase(t);
      const double* taps = filter_.table().data<double>() + row;
      const T* input = clips.frame<T>(0, clip, 0);
      const Frames start = window.start(t);
      for (Index channel = 0; channel < channels; ++channel) {
        double sum = 0;
        for (Frames k = 0; k < window.taps; ++k) {
          const Frames held = std::clamp<Frames>(start + k, 0, length - 1);
          if (edges_ == Edges::Zeros && held != start + k) continue;
          sum += (taps[k] + blend * (taps[k + window.taps] - taps[k])) * input[held * channels + channel];
        }
        output[channel] = static_cast<T>(sum);
      }
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<ResampleStep>(context.output.dtype, filter_, edges_, context);
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [filter = filter_, edges = edges_, channels = context.output.size()]<class T>(
                          T, const BackwardCall& call) {
      const Window& window = filter.window();
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        const auto [row, blend] = filter.phase(t);
        const double* taps = filter.table().template data<double>() + row;
        const T* dy = call.out_gradient<T>(t);
        for (Frames k = 0; k < window.taps; ++k) {
          const Frames read = window.start(t) + k;
          T* dx = call.in_gradient<T>(
              0, edges == Edges::Hold ? std::clamp<Frames>(read, 0, call.input_end - 1) : read);
          const auto tap = static_cast<T>(taps[k] + blend * (taps[k + window.taps] - taps[k]));
          for (Index channel = 0; channel < channels; ++channel) dx[channel] += tap * dy[channel];
        }
      }
    };
    return {typed_pass(context.output.dtype, pass)};
  }

 private:
  PhaseTable filter_;
  Edges edges_;
};

NodeId build_resample(NodeRequest& request) {
  const double from = input_rate(request), to = request.get<double>("rate");
  const ResampleQuality quality{request.get<double>("passband"), request.get<double>("attenuation")};
  if (to <= 0) throw Error(fmt::format("'rate' is {}", to), "give frames a second, above zero");
  if (quality.passband >= 1)
    throw Error(fmt::format("'passband' is {}", quality.passband), "use a share below 1, such as 0.9");
  if (quality.attenuation > 180)
    throw Error(fmt::format("'attenuation' is {}", quality.attenuation), "use at most 180 dB");
  if (Ratio::nearest(to / from) == Ratio{}) return request.inputs[0];
  const Edges edges = request.get<std::string>("edges") == "hold" ? Edges::Hold : Edges::Zeros;
  return request.add(make_resample(from, to, edges, quality), request.inputs);
}

}  // namespace

OpPtr make_resample(double from, double to, Edges edges, ResampleQuality quality) {
  return std::make_shared<Resample>(Ratio::nearest(to / from), edges, quality);
}

void add_resample_ops(std::vector<OpSpec>& table) {
  const ResampleQuality usual;
  table.push_back(
      {.name = "resample",
       .summary = "Changes the rate by any rational ratio, keeping the signal aligned in time.",
       .time_rule = "window",
       .attributes =
           {{.name = "rate",
             .kind = AttributeKind::Number,
             .doc = "The new rate, in frames a second.",
             .required = true},
            {.name = "passband",
             .kind = AttributeKind::Number,
             .doc = "The share of the band below half the lower rate that stays flat. More costs delay.",
             .fallback = fmt::to_string(usual.passband),
             .minimum = 0},
            {.name = "attenuation",
             .kind = AttributeKind::Number,
             .doc = "How far down ripple and aliases are, in dB. More costs delay.",
             .fallback = fmt::to_string(usual.attenuation),
             .minimum = 40},
            {.name = "edges",
             .kind = AttributeKind::Text,
             .doc = "What stands beyond the signal's ends: zeros, or its first and last frames.",
             .fallback = R"("zeros")",
             .choices = {"zeros", "hold"}}},
       .build = build_resample});
}

}  // namespace pl
