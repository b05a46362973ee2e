#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/onnx/operator.h"

// Where each output of a Resize lies in its input, and which inputs it is made of.

namespace pl::onnx {

/// One input's part in an output.
struct Share {
  Index input;
  double weight;
};
using Shares = CountedVector<Share>;

/// How one axis is resized.
struct ResizedAxis {
  double scale = 1;
  Length size;
  /// The part of the input that tf_crop_and_resize covers.
  double from = 0;
  double to = 1;
};

/// How the nearest input is chosen. Before opset 11 it is the one below when enlarging, and above when
/// shrinking.
enum class Rounding { Floor, Ceil, HalfDown, HalfUp, ByScale };

class Interpolation {
 public:
  explicit Interpolation(const Operands& in);

  bool crops() const { return transform_ == "tf_crop_and_resize"; }
  bool depends_on_length() const {
    return crops() || transform_ == "align_corners" || (excludes_outside_ && mode_ != "nearest");
  }
  bool is_symmetric() const { return transform_ == "half_pixel_symmetric"; }

  bool picks_nearest() const { return mode_ == "nearest"; }

  /// Where output `at` lies in the input, in the arithmetic of T.
  template <class T>
  T source(T at, const ResizedAxis& axis, T inputs, T outputs) const {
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
  Index nearest(double source, double scale, double slack = 0) const;

  /// The inputs that make up the value at `source`. With a `size`, they are kept inside the axis.
  Shares shares(double source, double scale, std::optional<Index> size, double slack = 0) const;

 private:
  double kernel(double x) const;

  std::string mode_;
  std::string transform_;
  Rounding rounding_;
  double cubic_;
  bool antialias_;
  bool excludes_outside_;
};

/// A constant that has these numbers along one axis of `x`, and broadcasts over the others.
Value constant_along(const Value& x, Index axis, const std::vector<double>& numbers, Element element);

/// Output i along `axis` is the sum of `outputs[i]`.
Value mix(const Value& x, Index axis, const CountedVector<Shares>& outputs);

}  // namespace pl::onnx
