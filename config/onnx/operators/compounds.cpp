// Ops that are one of ONNX's simpler ops with a little before or after it.

#include <utility>

#include "config/lowering/checks.h"
#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/indexing.h"

namespace pl::onnx {
namespace {

Value swish(const Value& x, double alpha) {
  return alpha == 1 ? apply(Unary::Kind::Silu, x) : x * apply(Unary::Kind::Sigmoid, x * alpha);
}

Results gated_gelu(const Operands& in) { return in.import_as("Gelu", {in[0]}, in.node.attributes) * in[1]; }

Results causal_conv(const Operands& in) {
  require(in[0].rank() == 3 && in[1].rank() == 3, "its input or its weights do not have three axes");
  const Index dilation = in.integer("dilation", 1);
  const Index history = checked_product(in[1].shape[2] - 1, dilation);
  const std::string activation = in.text("activation", "none");
  require(activation == "none" || activation == "silu" || activation == "swish", "its activation is unknown");
  const Value padded = in.has(3) ? concat({in[3], in[0]}, 2)
                                 : pad(in[0], 2, static_cast<double>(history), 0, PadMode::Constant,
                                       in.builder.scalar(0, in[0].element));
  const bool is_empty = in[0].shape[2] == 0;
  const Value convolved =
      is_empty ? in[0]
               : in.import_as("Conv", {padded, in[1], in.has(2) ? in.inputs[2] : std::nullopt},
                              {{"group", Shape{in[1].shape[0]}}, {"dilations", Shape{dilation}}});
  Results results{activation == "none" ? convolved : swish(convolved, 1)};
  if (in.wants(1))
    results.push_back(history == 0 ? slice(padded, 2, 0, 0)
                                   : slice(padded, 2, static_cast<double>(-history), INT32_MAX));
  return results;
}

Results grouped_matmul(const Operands& in) {
  require(in[0].rank() == 2 && in[1].rank() == 3 && in[2].rank() == 2, "its operands have the wrong ranks");
  const auto chosen = [&](const Value& groups) { return in.import_as("Gather", {groups, in[2]}); };
  const Value matrices = chosen(in.flag("transB") ? transpose(in[1], {0, 2, 1}) : in[1]);
  const Value products = squeeze(matmul(unsqueeze(in[0], {1, 2}), matrices), {2});
  return in.has(3) ? products + chosen(in[3]) : products;
}

/// Each place of the cache works out which of the update's positions, if any, lands on it.
Results tensor_scatter(const Operands& in) {
  const Value& cache = in[0];
  const Value& update = in[1];
  const Index axis = cache.axis(in.integer("axis", -2));
  if (cache.time || update.time) refuse_streaming("it writes into a cache of fixed size");
  require(axis > 0 && update.rank() == cache.rank() && update.shape[axis] <= cache.shape[axis],
          "its update does not suit its cache");
  if (update.shape[axis] == 0) return cache;
  const auto last = static_cast<double>(update.shape[axis] - 1);
  Value offset = axis_numbers(in.builder, cache.rank(), axis, cache.shape[axis]);
  const bool wraps = in.text("mode", "linear") == "circular";
  if (in.has(2)) {
    Shape batch(cache.rank(), 1);
    batch[0] = in[2].size();
    const Value start = reshape_frames(in[2], batch, {});
    offset = offset - (wraps ? start : checked_indices(start + last, cache.shape[axis]) - last);
  }
  if (wraps) offset = apply(Binary::Mod, offset, static_cast<double>(cache.shape[axis]));
  const Value within = apply(Unary{Unary::Kind::Clip, 0, last}, offset);
  return where(apply(Binary::Equal, within, offset),
               take_along_axis(update, expand(within, cache.shape), axis), cache);
}

}  // namespace

void add_compounds(OperatorTable& table) {
  table["Swish"] = {kFramewise, [](const Operands& in) { return swish(in[0], in.number("alpha", 1)); }};
  table["SwiGLU"] = {kFramewise,
                     [](const Operands& in) { return swish(in[0], in.number("alpha", 1)) * in[1]; }};
  table["GeGLU"] = {kFramewise, gated_gelu};
  table["GroupedMatMul"] = {kFramewise, grouped_matmul};
  table["CausalConvWithState"] = {kSlidingWindow, causal_conv};
  table["TensorScatter"] = {kNeedsWindow, tensor_scatter};
}

}  // namespace pl::onnx
