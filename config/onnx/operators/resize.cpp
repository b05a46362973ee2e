// Resize and Upsample, an axis at a time: each output is a weighted sum of a few inputs along it.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "ops/time/interpolate.h"
#include "pulse/time/ratio.h"

namespace pl::onnx {
namespace {

struct Share {
  Index input;
  double weight;
};
using Shares = CountedVector<Share>;

/// How one axis is resized.
struct Axis {
  double scale = 1;
  Length size;
  /// The part of the input that tf_crop_and_resize covers.
  double from = 0;
  double to = 1;
};

/// How the nearest input is chosen. Before opset 11 it is the one below when enlarging, and above when
/// shrinking.
enum class Rounding { Floor, Ceil, HalfDown, HalfUp, ByScale };

Rounding read_rounding(const Operands& in) {
  if (in.opset < 11) return Rounding::ByScale;
  const std::map<std::string, Rounding> modes{{"floor", Rounding::Floor},
                                              {"ceil", Rounding::Ceil},
                                              {"round_prefer_floor", Rounding::HalfDown},
                                              {"round_prefer_ceil", Rounding::HalfUp}};
  const auto mode = modes.find(in.text("nearest_mode", "round_prefer_floor"));
  require(mode != modes.end(), "its nearest_mode is unknown");
  return mode->second;
}

class Interpolation {
 public:
  explicit Interpolation(const Operands& in)
      : mode_(in.text("mode", "nearest")),
        transform_(in.opset < 11 ? "asymmetric" : in.text("coordinate_transformation_mode", "half_pixel")),
        rounding_(read_rounding(in)),
        cubic_(in.number("cubic_coeff_a", -0.75)),
        antialias_(in.flag("antialias")),
        excludes_outside_(in.flag("exclude_outside")) {
    require(mode_ == "nearest" || mode_.ends_with("linear") || mode_ == "cubic", "its mode is unknown");
  }

  bool crops() const { return transform_ == "tf_crop_and_resize"; }
  bool depends_on_length() const {
    return crops() || transform_ == "align_corners" || (excludes_outside_ && mode_ != "nearest");
  }
  bool is_symmetric() const { return transform_ == "half_pixel_symmetric"; }

  bool picks_nearest() const { return mode_ == "nearest"; }

  /// Where output `at` lies in the input, in the arithmetic of T.
  template <class T>
  T source(T at, const Axis& axis, T inputs, T outputs) const {
    const auto scale = static_cast<T>(axis.scale);
    const auto from = static_cast<T>(axis.from);
    const auto to = static_cast<T>(axis.to);
    constexpr T kHalf = 0.5;
    if (transform_ == "asymmetric") return at / scale;
    if (transform_ == "tf_half_pixel_for_nn") return (at + kHalf) / scale;
    if (transform_ == "align_corners") return outputs > 1 ? at * (inputs - 1) / (outputs - 1) : 0;
    if (crops())
      return outputs > 1 ? from * (inputs - 1) + at * (to - from) * (inputs - 1) / (outputs - 1)
                         : (from + to) / 2 * (inputs - 1);
    if (transform_ == "pytorch_half_pixel" && outputs <= 1) return 0;
    return (is_symmetric() ? inputs / 2 * (1 - outputs / (scale * inputs)) : 0) + (at + kHalf) / scale -
           kHalf;
  }

  /// The input for a position, where one within `slack` of a whole number counts as that number.
  Index nearest(double source, double scale, double slack = 0) const {
    constexpr double kTie = 1e-6;  // onnxruntime's allowance at a half.
    switch (rounding_ == Rounding::ByScale ? (scale < 1 ? Rounding::Ceil : Rounding::Floor) : rounding_) {
      case Rounding::Floor: return as_setting(std::floor(source + slack));
      case Rounding::Ceil: return as_setting(std::ceil(source - slack));
      case Rounding::HalfUp: return as_setting(std::floor(source + 0.5 + kTie));
      default: return as_setting(std::ceil(source - 0.5 - kTie));
    }
  }

  /// The inputs that make up the value at `source`. With a `size`, they are kept inside the axis.
  Shares shares(double source, double scale, std::optional<Index> size, double slack = 0) const {
    require(std::abs(source) < 0x1p48, "it samples far outside its input");
    Shares found;
    if (picks_nearest()) {
      found.push_back({nearest(source, scale, slack), 1});
    } else {
      const double stretch = antialias_ && scale < 1 ? 1 / scale : 1;
      const double reach = (mode_ == "cubic" ? 2 : 1) * stretch;
      found.reserve(as_setting(2 * reach) + 1);
      for (auto input = static_cast<Index>(std::floor(source - reach)) + 1;
           static_cast<double>(input) < source + reach; ++input) {
        const double weight = kernel(std::abs(static_cast<double>(input) - source) / stretch);
        if (weight != 0 && !(excludes_outside_ && (input < 0 || input >= *size)))
          found.push_back({input, weight});
      }
    }
    double total = 0;
    for (const Share& share : found) total += share.weight;
    for (Share& share : found)
      share = {size ? std::clamp<Index>(share.input, 0, *size - 1) : share.input, share.weight / total};
    return found;
  }

 private:
  double kernel(double x) const {
    if (mode_ != "cubic") return 1 - x;
    return x <= 1 ? ((cubic_ + 2) * x - (cubic_ + 3)) * x * x + 1
                  : ((x - 5) * x + 8) * x * cubic_ - 4 * cubic_;
  }

  std::string mode_;
  std::string transform_;
  Rounding rounding_;
  double cubic_;
  bool antialias_;
  bool excludes_outside_;
};

Value along(const Value& x, Index axis, const std::vector<double>& numbers, Element element) {
  Shape shape(x.rank(), 1);
  shape[axis] = std::ssize(numbers);
  return x.builder->constant(Tensor(shape, numbers), element);
}

/// Output i along `axis` is the sum of `outputs[i]`.
Value mix(const Value& x, Index axis, const CountedVector<Shares>& outputs) {
  std::size_t most = 1;
  for (const Shares& shares : outputs) most = std::max<std::size_t>(most, shares.size());
  Value sum;
  for (std::size_t term = 0; term < most; ++term) {
    Shape indices;
    std::vector<double> weights;
    for (const Shares& shares : outputs) {
      indices.push_back(shares.empty() ? 0 : shares[std::min<std::size_t>(term, shares.size() - 1)].input);
      weights.push_back(term < shares.size() ? shares[term].weight : 0);
    }
    if (most == 1) return take(x, axis, indices);
    const Value weighted = take(x, axis, indices) * along(x, axis, weights, x.element);
    sum = term == 0 ? weighted : sum + weighted;
  }
  return sum;
}

Value resize_axis(const Value& x, Index axis, const Axis& resize, const Interpolation& interpolation,
                  double outside_value) {
  require(resize.size.constant() && x.shape[axis] > 0 && *resize.size.constant() < INT32_MAX,
          "a size is out of range");
  const auto inputs = static_cast<double>(x.shape[axis]);
  CountedVector<Shares> outputs;
  outputs.reserve(std::llround(*resize.size.constant()));
  std::vector<double> outside;
  for (Index at = 0; at < std::llround(*resize.size.constant()); ++at) {
    // Where rounding decides which input is taken, it has to be the float32 rounding of runtimes.
    const auto source_in = [&]<class T>(T) -> double {
      return interpolation.source(static_cast<T>(at), resize, static_cast<T>(inputs),
                                  static_cast<T>(*resize.size.constant()));
    };
    const double source = interpolation.picks_nearest() ? source_in(float{}) : source_in(double{});
    outputs.push_back(interpolation.shares(source, resize.scale, x.shape[axis]));
    outside.push_back(source < 0 || source > inputs - 1 ? 1 : 0);
  }
  const Value mixed = mix(x, axis, outputs);
  return interpolation.crops() ? where(along(x, axis, outside, Element::Bool),
                                       x.builder->scalar(outside_value, x.element), mixed)
                               : mixed;
}

/// A simple ratio that a float32 scale stands for.
Ratio ratio_of(double scale) {
  for (Index down = 1; down <= 4096; ++down) {
    const double up = std::round(scale * static_cast<double>(down));
    if (up > 0 && up < INT32_MAX && std::abs(up / static_cast<double>(down) - scale) <= 1e-7 * scale)
      return Ratio::of(static_cast<Index>(up), down);
  }
  refuse_streaming("its scale along time is not a simple ratio");
}

/// Positions along time, where the pattern repeats every `up` outputs and `down` inputs.
struct TimeSampling {
  Interpolation interpolation;
  Axis axis;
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

Value resize_time(const Value& value, Axis resize, const Interpolation& interpolation) {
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

/// With a fixed aspect ratio, one scale serves every axis.
void keep_aspect_ratio(const std::string& policy, const Value& x, const Shape& named,
                       std::vector<Axis>& axes) {
  if (policy == "stretch") return;
  double scale = axes[0].scale;
  for (const Axis& axis : axes)
    scale = policy == "not_larger" ? std::min(scale, axis.scale) : std::max(scale, axis.scale);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i].scale = scale;
    axes[i].size = (x.dimension(named[i]) * scale + 0.5).floor();
  }
}

std::vector<Axis> read_axes(const Operands& in, const Shape& named, bool crops) {
  const Value& x = in[0];
  const std::size_t scales_input = in.opset < 11 ? 1 : 2;
  const auto* listed = in.attribute<std::vector<double>>("scales");
  const bool by_size = listed == nullptr && !(in.has(scales_input) && in[scales_input].size() > 0);
  const Lengths given =
      listed != nullptr ? Lengths(listed->begin(), listed->end()) : in[by_size ? 3 : scales_input].lengths();
  const std::vector<double> region = crops ? in[1].tensor().to_vector() : std::vector<double>();
  require(given.size() == named.size() && !named.empty() && (!crops || region.size() == 2 * named.size()),
          "its scales, sizes or region do not suit its input");
  std::vector<Axis> axes(named.size());
  for (std::size_t i = 0; i < named.size(); ++i) {
    const Length size = x.dimension(named[i]);
    Axis& axis = axes[i];
    if (crops) axis = {.from = region[i], .to = region[i + named.size()]};
    if (!x.has_time_on(named[i])) {
      require(given[i].constant().has_value(), "it stretches a fixed axis by the length of the clip");
      axis.scale = by_size ? *given[i].constant() / *size.constant() : *given[i].constant();
      // In float32, as exporters and runtimes do it.
      axis.size = by_size ? given[i]
                          : std::floor(static_cast<float>(*size.constant()) * static_cast<float>(axis.scale));
    } else if (by_size) {
      axis.scale = given[i].slope() / size.slope();
      axis.size = given[i];
      if (axis.size != size * axis.scale)
        refuse_streaming("its scale along time depends on the length of the clip");
    } else {
      axis.scale = ratio_of(given[i].constant().value_or(0)).value();
      axis.size = (size * axis.scale).floor();
    }
    require(axis.scale > 0 && std::isfinite(axis.scale), "a scale is out of range");
  }
  if (by_size) keep_aspect_ratio(in.text("keep_aspect_ratio_policy", "stretch"), x, named, axes);
  return axes;
}

Results resize(const Operands& in) {
  const Interpolation interpolation(in);
  Shape named = in.integers("axes", identity_order(in[0].rank()));
  for (Index& axis : named) axis = in[0].axis(axis);
  const std::vector<Axis> axes = read_axes(in, named, interpolation.crops());
  Value x = in[0];
  // onnxruntime copies a tensor whose shape stays the same, as 4 elements do at a scale of 1.1.
  bool keeps_shape = !interpolation.crops();
  for (std::size_t i = 0; i < axes.size(); ++i)
    keeps_shape = keeps_shape && axes[i].size == x.dimension(named[i]);
  if (keeps_shape) return x;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].scale == 1 && axes[i].from == 0 && axes[i].to == 1) continue;
    x = x.has_time_on(named[i])
            ? resize_time(x, axes[i], interpolation)
            : resize_axis(x, named[i], axes[i], interpolation, in.number("extrapolation_value", 0));
  }
  return x;
}

}  // namespace

void add_resize(OperatorTable& table) {
  table["Resize"] = table["Upsample"] = {
      "nearest, linear and cubic at a fixed ratio; align_corners needs a window", resize};
}

}  // namespace pl::onnx
