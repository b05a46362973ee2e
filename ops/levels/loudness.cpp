// Frequency weightings, and the loudness meter of ITU-R BS.1770.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"
#include "ops/conv/conv.h"
#include "ops/filters/design/weighting.h"
#include "ops/filters/sos_filter.h"
#include "ops/math/reduce.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/chain.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spec/stateful_op.h"
#include "ops/time/framing.h"

namespace pl {
namespace {

/// The loudness of a weighted mean square of 1, in LUFS, and what silence reads.
constexpr double kUnitLoudness = -0.691, kSilence = -100;
/// A meter reads ten times a second, over the last 4 tenths, or for short-term loudness 30.
constexpr Frames kMomentaryTenths = 4, kShortTenths = 30;

double loudness_of(double power) { return kUnitLoudness + 10 * std::log10(power); }

/// The mean power of the 400 ms blocks so far that are above -70 LUFS, and within 10 LU of the mean of those.
/// Every new block moves the second gate, so the standard needs them all. A histogram holds them in fixed
/// memory instead. Each bin sums its blocks' exact powers, so only the one on the gate can be in doubt.
class GatedPower final : public StatefulOp<GatedPower> {
 public:
  std::string_view name() const override { return "loudness_gate"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  Index state_bytes() const { return sizeof(Histogram); }

  template <class T>
  bool next(const Operands<T>& inputs, T* output, std::byte* state, Frames t) const noexcept {
    auto& [all, bins] = *reinterpret_cast<Histogram*>(state);
    const double power = *inputs[0], above_gate = loudness_of(power) - kAbsoluteGate;
    // The first blocks begin before the signal.
    if (t >= kMomentaryTenths - 1 && above_gate > 0 && std::isfinite(all.power + power)) {
      bins[static_cast<Index>(std::min(above_gate / kBinWidth, kBins - 1.0))].add({1, power});
      all.add({1, power});
    }
    const double gate = all.power / all.count / 10;
    Blocks loud{};
    for (const Blocks& bin : bins) {
      if (bin.power > gate * bin.count) loud.add(bin);
    }
    *output = static_cast<T>(loud.count > 0 ? loud.power / loud.count : 0);
    return true;
  }

 private:
  /// The bins reach +30 LUFS, and the last takes all above.
  static constexpr double kAbsoluteGate = -70, kBinWidth = 0.02;
  static constexpr Index kBins = 5000;

  struct Blocks {
    double count;
    double power;

    void add(const Blocks& more) {
      count += more.count;
      power += more.power;
    }
  };
  struct Histogram {
    Blocks all;
    Blocks bins[kBins];
  };
};

/// The standard's, for the order of a WAV file. Surround channels count 1.5 dB more, and the LFE not at all.
std::vector<double> read_channel_weights(const NodeRequest& request, Index channels) {
  constexpr double kSurround = 1.41;
  std::vector<double> weights;
  if (channels <= 5) weights.assign(channels, 1);
  if (channels == 4 || channels == 5) weights[channels - 2] = weights[channels - 1] = kSurround;
  if (channels == 6) weights = {1, 1, 1, 0, kSurround, kSurround};
  weights = request.get_or("channel_weights", weights);
  if (std::ssize(weights) == channels) return weights;
  throw Error(fmt::format("its input has {} channels, and {}", channels,
                          weights.empty() ? "their layout is not known"
                                          : fmt::format("'channel_weights' has {}", weights.size())),
              "give 'channel_weights' one number for each: 1, or 1.41 at the sides, or 0 for an LFE");
}

/// The mean of one channel over each position of a window.
void take_mean(Chain& chain, const Window& window) {
  chain.then(make_frame(window)).then(make_reduce(Reduction::Mean, 0, 1)).then(make_reshape({1}));
}

NodeId build_loudness(NodeRequest& request) {
  const double rate = input_rate(request);
  const Index channels = element_count(request.input_shape());
  const auto& window = request.get<std::string>("window");
  Chain chain(request);
  chain.then(make_sos_filter(weighting_sections('K', rate)))
      .then({Unary::Kind::Square})
      .then(make_reshape({channels}))
      .then(make_dense({channels}, Tensor({1, channels}, read_channel_weights(request, channels))));
  const Frames tenth = std::llround(rate / 10), tenths = window == "short" ? kShortTenths : kMomentaryTenths;
  take_mean(chain, {.taps = tenth, .stride = tenth});
  take_mean(chain, {.taps = tenths, .pad_before = tenths - 1});
  if (window == "integrated") chain.then(std::make_shared<GatedPower>());
  return chain.then({Unary::Kind::Log})
      .then({Unary::Kind::Affine, 10 / std::log(10.), kUnitLoudness})
      .then(Binary::Max, kSilence)
      .last();
}

NodeId build_weighting(NodeRequest& request) {
  const char curve = request.get<std::string>("curve").front();
  return request.add(make_sos_filter(weighting_sections(curve, input_rate(request))), request.inputs);
}

}  // namespace

void add_loudness_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back({.name = "weighting",
                   .summary = "A frequency weighting for measuring sound.",
                   .time_rule = "recurrent",
                   .attributes = {{.name = "curve",
                                   .kind = Text,
                                   .doc = "A or C of IEC 61672, or K of ITU-R BS.1770.",
                                   .fallback = R"("A")",
                                   .choices = {"A", "C", "K"}}},
                   .build = build_weighting});
  table.push_back(
      {.name = "loudness",
       .summary = "The loudness of all the channels together in LUFS, by ITU-R BS.1770, ten times a second.",
       .time_rule = "recurrent",
       .attributes = {{.name = "window",
                       .kind = Text,
                       .doc = "The last 0.4 s, the last 3 s, or all so far with its gates.",
                       .fallback = R"("momentary")",
                       .choices = {"momentary", "short", "integrated"}},
                      {.name = "channel_weights",
                       .kind = Numbers,
                       .doc = "A factor for each channel's power; by default the standard's, up to 5.1.",
                       .minimum = 0}},
       .build = build_loudness});
}

}  // namespace pl
