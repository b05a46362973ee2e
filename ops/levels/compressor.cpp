// The feed-forward design: a static curve turns the input's level in dB into a reduction, and a one-pole
// smoother follows that, at one speed while it grows and at another while it shrinks.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/filters/moving.h"
#include "ops/math/reduce.h"
#include "ops/spec/chain.h"
#include "ops/spec/recurrence.h"
#include "ops/spec/settings.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spec/stateful_op.h"
#include "ops/time/crop.h"
#include "ops/time/pad.h"
#include "pulse/run/faint.h"

namespace pl {
namespace {

constexpr double kNepersADecibel = std::numbers::ln10 / 20;

/// The factor to apply. Its inputs are the peak of the frames in view, the settings, and with a lookahead the
/// present frame's own peak. Its state is a `Curve`, then each channel's reduction in dB.
class CompressorGain final : public StatefulOp<CompressorGain> {
 public:
  CompressorGain(double rate, Index channels) : rate_(rate), channels_(channels) {}

  std::string_view name() const override { return "compressor_gain"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  Index state_bytes() const { return Index{sizeof(Curve)} + checked_product(channels_, sizeof(double)); }

  template <class T>
  bool next(const Operands<T>& inputs, T* output, std::byte* state, Frames t) const noexcept {
    auto& curve = *reinterpret_cast<Curve*>(state);
    auto* reductions = reinterpret_cast<double*>(state + sizeof(Curve));
    if (take_settings(inputs[1], curve.settings, t)) curve.prepare(rate_);
    bool is_finite = true;
    for (Index i = 0; i < channels_; ++i) {
      const double target = curve.reduction(finite_or_zero(inputs[0][i]));
      double reduction =
          target + (reductions[i] - target) * (target > reductions[i] ? curve.attack : curve.release);
      is_finite = is_finite && std::isfinite(reduction);
      reductions[i] = reduction = unless_faint(finite_or_zero(reduction));
      // An exponential attack never quite arrives, so a limiter makes up the rest on the peak itself.
      if (inputs[2] != nullptr && curve.slope == 1 && reduction < target)
        reduction = std::max(reduction, curve.reduction(finite_or_zero(inputs[2][i])));
      output[i] = static_cast<T>(std::exp((curve.makeup - reduction) * kNepersADecibel));
    }
    return is_finite;
  }

 private:
  struct Curve {
    std::array<double, 6> settings;
    double threshold, knee, makeup;
    /// The dB of reduction for each dB above the knee, and the amplitude at which the knee begins.
    double slope, onset;
    /// The share of the distance to the target that is left after a frame.
    double attack, release;

    void prepare(double rate) {
      constexpr double kMostDecibels = 1000;
      const auto left_after_a_frame = [&](double seconds) {
        return seconds > 0 ? std::exp(-1 / (seconds * rate)) : 0;
      };
      const auto [given_threshold, ratio, given_knee, attack_time, release_time, given_makeup] = settings;
      threshold = held_within(given_threshold, -kMostDecibels, kMostDecibels);
      knee = held_within(given_knee, 0, kMostDecibels);
      makeup = held_within(given_makeup, -kMostDecibels, kMostDecibels);
      slope = ratio > 1 ? 1 - 1 / ratio : 0;
      onset = std::exp((threshold - knee / 2) * kNepersADecibel);
      attack = left_after_a_frame(attack_time);
      release = left_after_a_frame(release_time);
    }

    /// Within the knee, a parabola joins the two straight lines.
    double reduction(double peak) const {
      if (peak <= onset) return 0;
      const double over = std::log(peak) / kNepersADecibel - threshold, into_knee = over + knee / 2;
      return slope * (into_knee >= knee || knee == 0 ? over : into_knee * into_knee / (2 * knee));
    }
  };

  double rate_;
  Index channels_;
};

NodeId build_compressor(NodeRequest& request) {
  const auto setting = [&](std::string_view name) { return Setting{name, request.get<double>(name)}; };
  const NodeId settings =
      add_settings_frame(request, {setting("threshold"), setting("ratio"), setting("knee"), setting("attack"),
                                   setting("release"), setting("makeup")});
  Chain peak(request);
  peak.then({Unary::Kind::Abs});
  if (request.get<bool>("link") && element_count(peak.shape()) > 1)
    peak.then(make_reduce(Reduction::Max, 0, std::ssize(peak.shape())));
  std::vector<NodeId> operands{peak.last(), settings};
  if (const Frames ahead = read_seconds(request, "lookahead"); ahead > 0) {
    operands.push_back(peak.last());
    operands[0] = peak.then(make_pad({.after = ahead}))
                      .then(make_moving_max(ahead + 1))
                      .then(make_crop(ahead, 0))
                      .last();
  }
  const NodeId gain = request.add(
      std::make_shared<CompressorGain>(input_rate(request), element_count(peak.shape())), operands);
  return request.add(make_arithmetic(Binary::Mul), {request.inputs[0], gain});
}

}  // namespace

void add_compressor_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  const auto live = [](std::string name, std::string doc, std::string fallback,
                       std::optional<double> minimum = {}) {
    return Attribute{.name = std::move(name),
                     .kind = Number,
                     .doc = std::move(doc),
                     .fallback = std::move(fallback),
                     .minimum = minimum,
                     .may_be_live = true};
  };
  Attribute ratio =
      live("ratio", "The dB in, above the threshold, for each dB out. \"inf\" makes a limiter.", "4", 1);
  ratio.choices = {"inf"};
  table.push_back(
      {.name = "compressor",
       .summary = "Turns down what is above a threshold.",
       .time_rule = "recurrent",
       .attributes = {live("threshold", "In dB, where 0 is an amplitude of 1.", "-20"),
                      ratio,
                      live("knee", "The width in dB of the bend around the threshold.", "0", 0),
                      live("attack", "The time constant of a growing reduction, in seconds.", "0.005", 0),
                      live("release", "The time constant of a shrinking one, in seconds.", "0.05", 0),
                      live("makeup", "A gain after it, in dB.", "0"),
                      {.name = "lookahead",
                       .kind = Number,
                       .doc = "How many seconds before a peak the reduction begins. It adds that much delay.",
                       .fallback = "0",
                       .minimum = 0},
                      {.name = "link",
                       .kind = Boolean,
                       .doc = "Whether all channels follow the loudest, which keeps a stereo image in place.",
                       .fallback = "true"}},
       .build = build_compressor});
}

}  // namespace pl
