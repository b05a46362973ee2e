#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"

namespace pl::onnx {
namespace {

using Kind = Unary::Kind;

Shape axes_from(Index first, const Value& x) {
  Shape axes;
  for (Index axis = first; axis < x.rank(); ++axis) axes.push_back(axis);
  return axes;
}

/// One number a channel, shaped to broadcast over `x`.
Value per_channel(const Value& values, const Value& x) {
  require(x.rank() >= 2, "its input has no channel axis");
  require(!values.time, "its scale or its bias runs along time");
  Shape shape(x.rank(), 1);
  shape[1] = values.size();
  return reshape_frames(values, shape, {});
}

struct Standardised {
  Standardised(const Value& x, const Shape& axes, double epsilon) : mean(reduce(Reduction::Mean, x, axes)) {
    const Value centred = x - mean;
    scale = apply(Kind::Reciprocal,
                  apply(Kind::Sqrt, reduce(Reduction::Mean, centred * centred, axes) + epsilon));
    result = centred * scale;
  }

  Value mean;
  Value scale;
  Value result;
};

Results batch_norm(const Operands& in) {
  require(!in.flag("training_mode"), "it was exported in training mode");
  const Value scale = in[1] / apply(Kind::Sqrt, in[4] + in.number("epsilon", 1e-5));
  const Value shift = in[2] - in[3] * scale;
  // Before opset 9, each element of a sample could have statistics of its own.
  if (in.opset < 9 && !in.flag("spatial", true)) return in[0] * scale + shift;
  return in[0] * per_channel(scale, in[0]) + per_channel(shift, in[0]);
}

Results instance_norm(const Operands& in) {
  const Value& x = in[0];
  return Standardised(x, axes_from(2, x), in.number("epsilon", 1e-5)).result * per_channel(in[1], x) +
         per_channel(in[2], x);
}

Results layer_norm(const Operands& in) {
  const Standardised x(in[0], axes_from(in[0].axis(in.integer("axis", -1)), in[0]),
                       in.number("epsilon", 1e-5));
  const Value scaled = x.result * in[1];
  return {in.has(2) ? scaled + in[2] : scaled, x.mean, x.scale};
}

Results rms_norm(const Operands& in) {
  const Value& x = in[0];
  const Value power = reduce(Reduction::Mean, x * x, axes_from(x.axis(in.integer("axis", -1)), x));
  return x * apply(Kind::Reciprocal, apply(Kind::Sqrt, power + in.number("epsilon", 1e-5))) * in[1];
}

Results group_norm(const Operands& in) {
  const Value& x = in[0];
  const Index groups = in.integer("num_groups");
  require(x.rank() >= 2 && groups > 0 && x.shape[1] % groups == 0, "its groups do not divide its channels");
  Lengths split = x.dimensions();
  split[1] = split[1] / static_cast<double>(groups);
  split.insert(split.begin() + 1, static_cast<double>(groups));
  const Value grouped = reshape(x, split);
  const Value standard = Standardised(grouped, axes_from(2, grouped), in.number("epsilon", 1e-5)).result;
  // Opset 18 scales each group, and opset 21 each channel.
  const auto affine = [&](const Value& y) { return y * per_channel(in[1], y) + per_channel(in[2], y); };
  return in[1].size() == groups ? reshape(affine(standard), x.dimensions())
                                : affine(reshape(standard, x.dimensions()));
}

Results mean_variance_norm(const Operands& in) {
  const bool names_none = in.attribute<Shape>("axes") != nullptr && in.integers("axes").empty();
  Shape axes = names_none ? identity_order(in[0].rank()) : in.integers("axes", {0, 2, 3});
  for (Index& axis : axes) axis = in[0].axis(axis);
  const Value centred = in[0] - reduce(Reduction::Mean, in[0], axes);
  return centred /
         (apply(Kind::Sqrt, reduce(Reduction::Mean, centred * centred, axes)) + in.number("epsilon", 1e-9));
}

Results lp_norm(const Operands& in) {
  const Value& x = in[0];
  const Shape axes{x.axis(in.integer("axis", -1))};
  const Value norm = in.integer("p", 2) == 1 ? reduce(Reduction::Sum, apply(Kind::Abs, x), axes)
                                             : apply(Kind::Sqrt, reduce(Reduction::Sum, x * x, axes));
  return x / (norm + cast(apply(Binary::Equal, norm, 0), x.element));  // Zeros stay zeros.
}

Results local_response_norm(const Operands& in) {
  const Value& x = in[0];
  const Index size = in.integer("size");
  require(x.rank() >= 2 && size > 0 && size < INT32_MAX,
          "its size is out of range, or it has no channel axis");
  const Value neighbours =
      unfold(x * x, 1, {.taps = size, .pad_before = (size - 1) / 2, .pad_after = size / 2});
  const Value power = squeeze(reduce(Reduction::Mean, neighbours, {2}), {2});
  return x /
         apply(Binary::Pow, power * in.number("alpha", 1e-4) + in.number("bias", 1), in.number("beta", 0.75));
}

}  // namespace

void add_normalisations(OperatorTable& table) {
  table["BatchNormalization"] = {kFramewise, batch_norm};
  table["InstanceNormalization"] = {kNeedsWindow, instance_norm};
  table["LayerNormalization"] = {kNeedsWindow, layer_norm};
  table["RMSNormalization"] = {kNeedsWindow, rms_norm};
  table["GroupNormalization"] = {kNeedsWindow, group_norm};
  table["MeanVarianceNormalization"] = {kNeedsWindow, mean_variance_norm};
  table["LpNormalization"] = {kNeedsWindow, lp_norm};
  table["LRN"] = {kSlidingWindow, local_response_norm};
}

}  // namespace pl::onnx
