#include "config/onnx/operators/interpolation.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"

namespace pl::onnx {
namespace {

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

}  // namespace

Interpolation::Interpolation(const Operands& in)
    : mode_(in.text("mode", "nearest")),
      transform_(in.opset < 11 ? "asymmetric" : in.text("coordinate_transformation_mode", "half_pixel")),
      rounding_(read_rounding(in)),
      cubic_(in.number("cubic_coeff_a", -0.75)),
      antialias_(in.flag("antialias")),
      excludes_outside_(in.flag("exclude_outside")) {
  require(mode_ == "nearest" || mode_.ends_with("linear") || mode_ == "cubic", "its mode is unknown");
}

Index Interpolation::nearest(double source, double scale, double slack) const {
  constexpr double kTie = 1e-6;  // onnxruntime's allowance at a half.
  switch (rounding_ == Rounding::ByScale ? (scale < 1 ? Rounding::Ceil : Rounding::Floor) : rounding_) {
    case Rounding::Floor: return as_setting(std::floor(source + slack));
    case Rounding::Ceil: return as_setting(std::ceil(source - slack));
    case Rounding::HalfUp: return as_setting(std::floor(source + 0.5 + kTie));
    default: return as_setting(std::ceil(source - 0.5 - kTie));
  }
}

Shares Interpolation::shares(double source, double scale, std::optional<Index> size, double slack) const {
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

double Interpolation::kernel(double x) const {
  if (mode_ != "cubic") return 1 - x;
  return x <= 1 ? ((cubic_ + 2) * x - (cubic_ + 3)) * x * x + 1 : ((x - 5) * x + 8) * x * cubic_ - 4 * cubic_;
}

Value constant_along(const Value& x, Index axis, const std::vector<double>& numbers, Element element) {
  Shape shape(x.rank(), 1);
  shape[axis] = std::ssize(numbers);
  return x.builder->constant(Tensor(shape, numbers), element);
}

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
    const Value weighted = take(x, axis, indices) * constant_along(x, axis, weights, x.element);
    sum = term == 0 ? weighted : sum + weighted;
  }
  return sum;
}

}  // namespace pl::onnx
