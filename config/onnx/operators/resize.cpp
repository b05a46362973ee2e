// Resize and Upsample, an axis at a time: each output is a weighted sum of a few inputs along it.

#include <algorithm>
#include <cmath>

#include "config/lowering/elementwise.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/interpolation.h"
#include "config/onnx/operators/resize_time.h"

namespace pl::onnx {
namespace {

Value resize_axis(const Value& x, Index axis, const ResizedAxis& resize, const Interpolation& interpolation,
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
  return interpolation.crops() ? where(constant_along(x, axis, outside, Element::Bool),
                                       x.builder->scalar(outside_value, x.element), mixed)
                               : mixed;
}

/// With a fixed aspect ratio, one scale serves every axis.
void keep_aspect_ratio(const std::string& policy, const Value& x, const Shape& named,
                       std::vector<ResizedAxis>& axes) {
  if (policy == "stretch") return;
  double scale = axes[0].scale;
  for (const ResizedAxis& axis : axes)
    scale = policy == "not_larger" ? std::min(scale, axis.scale) : std::max(scale, axis.scale);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i].scale = scale;
    axes[i].size = (x.dimension(named[i]) * scale + 0.5).floor();
  }
}

std::vector<ResizedAxis> read_axes(const Operands& in, const Shape& named, bool crops) {
  const Value& x = in[0];
  const std::size_t scales_input = in.opset < 11 ? 1 : 2;
  const auto* listed = in.attribute<std::vector<double>>("scales");
  const bool by_size = listed == nullptr && !(in.has(scales_input) && in[scales_input].size() > 0);
  const Lengths given =
      listed != nullptr ? Lengths(listed->begin(), listed->end()) : in[by_size ? 3 : scales_input].lengths();
  const std::vector<double> region = crops ? in[1].tensor().to_vector() : std::vector<double>();
  require(given.size() == named.size() && !named.empty() && (!crops || region.size() == 2 * named.size()),
          "its scales, sizes or region do not suit its input");
  std::vector<ResizedAxis> axes(named.size());
  for (std::size_t i = 0; i < named.size(); ++i) {
    const Length size = x.dimension(named[i]);
    ResizedAxis& axis = axes[i];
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
  const std::vector<ResizedAxis> axes = read_axes(in, named, interpolation.crops());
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
