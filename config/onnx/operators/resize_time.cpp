#include "config/onnx/operators/resize_time.h"

#include <algorithm>
#include <cmath>

#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "ops/time/interpolate.h"

namespace pl::onnx {
namespace {

/// Positions along time, where the pattern repeats every `up` outputs and `down` inputs.
struct TimeSampling {
  Interpolation interpolation;
  ResizedAxis axis;
  Ratio ratio;

  template <class T>
  T source(Frames t) const {
    return interpolation.source(static_cast<T>(t), axis, static_cast<T>(2 * ratio.down),
                                static_cast<T>(2 * ratio.up));
  }

  Shares shares(Frames t) const {
    return interpolation.shares(source<double>(t), axis.scale, std::nullopt, kSlack);
  }

  /// Output 9 at a scale of 0.6 lies just on input 15, but 9 / 0.6 is a little less in float32, so runtimes
  /// round it down to 14. This is how far such rounding moves the input of output `t`: by one frame at most.
  /// From 2^22 frames on, float32 has lost the halves of its positions, and the exact ones count.
  Index rounding_error(Frames t) const {
    if (std::max(t, ratio.inverse().floor_of(t)) >= 1 << 22) return 0;
    const Index rounded = interpolation.nearest(source<float>(t), axis.scale);
    return std::clamp<Index>(rounded - interpolation.nearest(source<double>(t), axis.scale, kSlack), -1, 1);
  }

  /// Whether that happens in the first few thousand frames. If not, the scale is one that float32 divides by
  /// well.
  bool has_rounding_errors() const {
    constexpr Frames kTried = 1 << 13;
    if (!interpolation.picks_nearest() || ratio.down == 1) return false;
    spend_work(kTried * cost::kFunction);
    for (Frames t = 0; t < kTried; ++t) {
      if (rounding_error(t) != 0) return true;
    }
    return false;
  }

  /// Exact positions are multiples of 1 / (2 up), and those in float64 may miss them by a hair.
  static constexpr double kSlack = 1e-7;
};

/// One period of outputs, with inputs counted from the start of a window that holds them all.
struct SharePeriod {
  CountedVector<Shares> outputs;
  /// The window's first and last frames, from where `origin` puts it.
  Index first = 0;
  Index last = 0;
};

/// The window also reaches `margin` frames before any that is read.
template <class Origin>
SharePeriod read_period(const TimeSampling& sampling, Index least_last, Index margin, const Origin& origin) {
  SharePeriod period{.last = least_last};
  period.outputs.reserve(sampling.ratio.up);
  for (Index t = 0; t < sampling.ratio.up; ++t) {
    for (Share& share : period.outputs.emplace_back(sampling.shares(t))) {
      share.input -= origin(t);
      period.first = std::min(period.first, share.input - margin);
      period.last = std::max(period.last, share.input);
    }
  }
  for (Shares& shares : period.outputs) {
    for (Share& share : shares) share.input -= period.first;
  }
  return period;
}

/// The period in one window, which begins at input 0 or before it.
SharePeriod read_whole_period(const TimeSampling& sampling) {
  return read_period(sampling, sampling.ratio.down - 1, 0, [](Index /*t*/) { return 0; });
}

Value pad_edges(const Value& x, Index before, Index after) {
  return pad(x, x.time->axis, static_cast<double>(before), static_cast<double>(after), PadMode::Edge,
             x.builder->scalar(0, x.element));
}

/// For a whole factor up or down: a window of inputs gives a run of outputs, with vector arithmetic.
Value resize_by_runs(const Value& x, const TimeSampling& sampling) {
  const Index axis = x.time->axis;
  const SharePeriod period = read_whole_period(sampling);
  const Window window{.taps = period.last - period.first + 1, .stride = sampling.ratio.down};
  const Value padded = pad_edges(x, -period.first, period.last);
  const Value runs = mix(unfold(padded, axis, window), axis + 1, period.outputs);
  Lengths dimensions = x.dimensions();
  dimensions[axis] = runs.dimension(axis) * static_cast<double>(sampling.ratio.up);
  return slice(reshape(runs, dimensions), axis, 0, sampling.axis.size);
}

/// Output t waits for input (t * down + lead) / up, rounded down, and this is the least lead that will do.
/// Linear interpolation by 3/2 reads up to the inputs 0, 1, 2, 2, 3, 4 and so on, which is a lead of 2.
///
/// To follow float32's rounding it waits up to a frame more. But it never waits beyond the inputs of its
/// period, since a state that version 0.1.0 saved has already given the period's outputs by then.
Index find_lead(const TimeSampling& sampling, bool follows_rounding) {
  const auto [up, down] = sampling.ratio;
  const SharePeriod period = read_whole_period(sampling);
  Index lead = 0;
  for (Index t = 0; t < up; ++t)
    lead = std::max(lead, (period.first + period.outputs[t].back().input) * up - t * down);
  const Index longest = (period.last + 1) * up - 1 - (up - 1) * down;
  return follows_rounding ? std::max(lead, std::min(lead + up, longest)) : lead;
}

/// For a fraction, whose period may be hundreds of frames: each output has a short window of its own.
Value resize_by_frames(const Value& x, const TimeSampling& sampling, bool follows_rounding) {
  const Index up = sampling.ratio.up;
  const Index down = sampling.ratio.down;
  const Index lead = find_lead(sampling, follows_rounding);
  const SharePeriod period = read_period(sampling, lead / up, follows_rounding ? 1 : 0,
                                         [&](Index t) { return (t * down + lead % up) / up; });
  // A window starts at a whole frame. It gains the lead's fraction over its first few outputs, which are cut.
  Index skipped = 0;
  while (skipped * down % up != lead % up) ++skipped;
  const Window window{.taps = period.last - period.first + 1,
                      .stride = down,
                      .pad_before = skipped * down / up,
                      .upsample = up};
  InterpolationParams params{window,
                             Tensor({follows_rounding ? window.taps : up, window.taps}, DType::Float64)};
  if (follows_rounding) {
    // Row k takes tap k.
    for (Index tap = 0; tap < window.taps; ++tap) params.weights.set(tap * window.taps + tap, 1);
    params.row_of = [sampling, outputs = period.outputs, skipped, last = window.taps - 1](Frames frame) {
      const Frames t = std::max<Frames>(frame - skipped, 0);
      return std::min(outputs[t % sampling.ratio.up].front().input + sampling.rounding_error(t), last);
    };
  } else {
    for (Index t = 0; t < up; ++t) {
      for (const Share& share : period.outputs[t])
        params.weights.set((t + skipped) % up * window.taps + share.input, share.weight);
    }
  }
  const Value padded = pad_edges(x, -period.first, period.last + (skipped > 0 ? 1 : 0));
  const Value frames =
      along_time(padded, make_interpolation(std::move(params)), padded.time->length.through(window));
  const Length start(static_cast<double>(skipped));
  return slice(frames, x.time->axis, start, start + sampling.axis.size);
}

}  // namespace

Ratio ratio_of(double scale) {
  for (Index down = 1; down <= 4096; ++down) {
    const double up = std::round(scale * static_cast<double>(down));
    if (up > 0 && up < INT32_MAX && std::abs(up / static_cast<double>(down) - scale) <= 1e-7 * scale)
      return Ratio::of(static_cast<Index>(up), down);
  }
  refuse_streaming("its scale along time is not a simple ratio");
}

Value resize_time(const Value& value, ResizedAxis resize, const Interpolation& interpolation) {
  const Value x = with_plain_time(value);
  const Ratio ratio = ratio_of(resize.scale);
  resize.scale = ratio.value();
  if (interpolation.depends_on_length() || (interpolation.is_symmetric() && ratio.down != 1)) {
    refuse_streaming("where it samples the signal depends on the length of the clip (as with align_corners)");
  }
  const TimeSampling sampling{interpolation, resize, ratio};
  const bool follows_rounding = sampling.has_rounding_errors();
  const bool is_whole = ratio.up == 1 || ratio.down == 1;
  return is_whole && !follows_rounding ? resize_by_runs(x, sampling)
                                       : resize_by_frames(x, sampling, follows_rounding);
}

}  // namespace pl::onnx
