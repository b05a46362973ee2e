// Resize and Upsample, an axis at a time: each output is a weighted sum of a few inputs along it.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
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

class Interpolation {
 public:
  explicit Interpolation(const Operands& in)
      : mode_(in.text("mode", "nearest")),
        transform_(in.opset < 11 ? "asymmetric" : in.text("coordinate_transformation_mode", "half_pixel")),
        rounding_(in.opset < 11 ? "floor" : in.text("nearest_mode", "round_prefer_floor")),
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

  /// Where output `at` lies in the input.
  double source(double at, const Axis& axis, double inputs, double outputs) const {
    const double exact = axis.scale * inputs;
    if (transform_ == "asymmetric") return at / axis.scale;
    if (transform_ == "tf_half_pixel_for_nn") return (at + 0.5) / axis.scale;
    if (transform_ == "align_corners") return outputs > 1 ? at * (inputs - 1) / (outputs - 1) : 0;
    if (crops())
      return (inputs - 1) * (outputs > 1 ? axis.from + at * (axis.to - axis.from) / (outputs - 1)
                                         : (axis.from + axis.to) / 2);
    if (transform_ == "pytorch_half_pixel" && outputs <= 1) return 0;
    return (at + 0.5) / axis.scale - 0.5 + (is_symmetric() ? inputs / 2 * (1 - outputs / exact) : 0);
  }

  /// The inputs that make up the value at `source`. With a `size`, they are kept inside the axis.
  Shares shares(double source, double scale, std::optional<Index> size) const {
    require(std::abs(source) < 0x1p48, "it samples far outside its input");
    Shares found;
    if (mode_ == "nearest") {
      found.push_back({static_cast<Index>(nearest(source)), 1});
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
  double nearest(double source) const {
    constexpr double kTie = 1e-6;  // Scales are float32, so a tie may be missed by a hair.
    if (rounding_ == "floor") return std::floor(source + kTie);
    if (rounding_ == "ceil") return std::ceil(source - kTie);
    return rounding_ == "round_prefer_ceil" ? std::floor(source + 0.5 + kTie)
                                            : std::ceil(source - 0.5 - kTie);
  }

  double kernel(double x) const {
    if (mode_ != "cubic") return 1 - x;
    return x <= 1 ? ((cubic_ + 2) * x - (cubic_ + 3)) * x * x + 1
                  : ((x - 5) * x + 8) * x * cubic_ - 4 * cubic_;
  }

  std::string mode_;
  std::string transform_;
  std::string rounding_;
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
  for (const Shares& shares : outputs) most = std::max(most, shares.size());
  Value sum;
  for (std::size_t term = 0; term < most; ++term) {
    Shape indices;
    std::vector<double> weights;
    for (const Shares& shares : outputs) {
      indices.push_back(shares.empty() ? 0 : shares[std::min(term, shares.size() - 1)].input);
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
    const double source =
        interpolation.source(static_cast<double>(at), resize, inputs, *resize.size.constant());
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

/// The pattern repeats every `up` outputs and `down` inputs, so a window of inputs gives a run of outputs.
Value resize_time(const Value& value, Axis resize, const Interpolation& interpolation) {
  const Value x = with_plain_time(value);
  const Index axis = x.time->axis;
  const Ratio ratio = ratio_of(resize.scale);
  resize.scale = ratio.value();
  if (interpolation.depends_on_length() || (interpolation.is_symmetric() && ratio.down != 1)) {
    refuse_streaming("where it samples the signal depends on the length of the clip (as with align_corners)");
  }
  CountedVector<Shares> run;
  run.reserve(ratio.up);
  Index first = 0;
  Index last = ratio.down - 1;
  for (Index at = 0; at < ratio.up; ++at) {
    const double source =
        interpolation.source(static_cast<double>(at), resize, 2.0 * static_cast<double>(ratio.down),
                             2.0 * static_cast<double>(ratio.up));
    for (const Share& share : run.emplace_back(interpolation.shares(source, resize.scale, std::nullopt))) {
      first = std::min(first, share.input);
      last = std::max(last, share.input);
    }
  }
  for (Shares& shares : run) {
    for (Share& share : shares) share.input -= first;
  }
  const Value padded = pad(x, axis, static_cast<double>(-first), static_cast<double>(last), PadMode::Edge,
                           x.builder->scalar(0, x.element));
  const Value runs =
      mix(unfold(padded, axis, {.taps = last - first + 1, .stride = ratio.down}), axis + 1, run);
  Lengths dimensions = x.dimensions();
  dimensions[axis] = runs.dimension(axis) * static_cast<double>(ratio.up);
  return slice(reshape(runs, dimensions), axis, 0, resize.size);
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
