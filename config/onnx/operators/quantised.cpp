// Quantised operators. Each is its float twin between a dequantising and a quantising, as ONNX defines them.
//
// Weights stay as their file stored them: dequantising a constant only describes it (see coded_tensor.h). A
// quantised signal holds its codes in the pipeline's floats, which are exact for 16 bits.

#include <fmt/format.h>

#include <algorithm>

#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "engine/coded_tensor.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

/// value = (code - zero_point) * scale, where each of the two is one number, or one for each position or
/// block along an axis.
struct Scaling {
  Value scale;
  Value zero_point;
  Index axis = 1;
  Index block = 0;
};

/// From an input and the one after it, which may be left out.
Scaling read_scaling(const Operands& in, std::size_t scale, Index axis = 1) {
  return {in[scale], in.has(scale + 1) ? in[scale + 1] : in.builder.scalar(0, Element::Float), axis};
}

/// For the integer ops, whose scales come later.
Scaling read_zero_point(const Operands& in, std::size_t input, Index axis) {
  return {in.builder.scalar(1, Element::Float),
          in.has(input) ? in[input] : in.builder.scalar(0, Element::Float), axis};
}

/// A scale or a zero point, shaped to broadcast over `x`.
Value spread_over(const Value& x, const Value& numbers, const Scaling& scaling) {
  const Value floats = cast(numbers, Element::Float);
  require(!numbers.time, "its scale or its zero point runs along time");
  if (numbers.size() == 1) return reshape_frames(floats, {}, {});
  const Index axis = x.axis(scaling.axis);
  if (x.has_time_on(axis)) refuse_streaming("it has a scale for each frame of the clip");
  if (scaling.block > 0) {
    require(numbers.rank() == x.rank() && numbers.shape[axis] == ceil_div(x.shape[axis], scaling.block),
            "its scales do not suit its blocks");
    CountedVector<Index> blocks(x.shape[axis]);
    for (Index i = 0; i < x.shape[axis]; ++i) blocks[i] = i / scaling.block;
    return take(floats, axis, blocks);
  }
  Shape shape(x.rank(), 1);
  shape[axis] = numbers.size();
  const Value shaped = numbers.rank() == 1 ? reshape_frames(floats, shape, {}) : floats;
  require(broadcast(x.shape, shaped.shape) == x.shape, "its scales do not suit its input");
  return shaped;
}

/// Whole blocks become an axis of their own, over which their scales broadcast.
Tensor dequantise_weights(const Value& codes, const Scaling& scaling) {
  const DType dtype = codes.builder->storage(Element::Float);
  if (scaling.block == 0 || codes.shape[codes.axis(scaling.axis)] % scaling.block != 0) {
    return dequantised(codes.tensor(), spread_over(codes, scaling.zero_point, scaling).tensor(),
                       spread_over(codes, scaling.scale, scaling).tensor(), dtype);
  }
  const Index axis = codes.axis(scaling.axis);
  Shape blocks = codes.shape;
  blocks[axis] /= scaling.block;
  Shape split = blocks;
  split.insert(split.begin() + axis + 1, scaling.block);
  const auto by_block = [&](const Value& numbers) {
    if (numbers.size() == 1) return numbers.tensor().reshaped({});
    require(numbers.shape == blocks, "its scales do not suit its blocks");
    return unsqueeze(numbers, {axis + 1}).tensor().cast_lazily(DType::Float32);
  };
  return dequantised(codes.tensor().reshaped(split), by_block(scaling.zero_point), by_block(scaling.scale),
                     dtype)
      .reshaped(codes.shape);
}

Value dequantise(const Value& codes, const Scaling& scaling) {
  if (codes.is_constant() && scaling.scale.is_constant() && scaling.zero_point.is_constant())
    return codes.builder->constant(dequantise_weights(codes, scaling), Element::Float);
  return (cast(codes, Element::Float) - spread_over(codes, scaling.zero_point, scaling)) *
         spread_over(codes, scaling.scale, scaling);
}

/// An input, with the scale and the zero point that follow it.
Value dequantise_input(const Operands& in, std::size_t input, Index axis = 1) {
  return dequantise(in[input], read_scaling(in, input + 1, axis));
}

/// Floats that are whole numbers already.
Value as_codes(Value x) {
  x.element = Element::Integer;
  return x;
}

Value quantise(const Value& x, const Scaling& scaling, Format format) {
  const Value steps =
      apply(Unary::Kind::Round, cast(x, Element::Float) / spread_over(x, scaling.scale, scaling));
  const Unary saturate{Unary::Kind::Clip, static_cast<double>(least_code(format)),
                       static_cast<double>(greatest_code(format))};
  return as_codes(apply(saturate, steps + spread_over(x, scaling.zero_point, scaling)));
}

/// The codes have the type of their zero point.
Format format_of_codes(const Operands& in, std::size_t zero_point) {
  std::optional<Format> format = Format::UInt8;
  if (const Index stated = in.integer("output_dtype", 0); stated != 0) {
    format = format_of(static_cast<DataType>(stated));
  } else if (in.has(zero_point)) {
    const Tensor stored = in[zero_point].tensor();
    format = stored.coded() != nullptr ? std::optional(stored.coded()->format) : std::nullopt;
  }
  if (format && is_integer(*format)) return *format;
  throw Error("its zero point is not a stored integer of 4, 8 or 16 bits",
              "quantise the model to int8 or uint8");
}

/// `y` in the codes that the scale at that input, and the zero point after it, describe.
Value quantise_result(const Operands& in, const Value& y, std::size_t scale) {
  return quantise(y, read_scaling(in, scale), format_of_codes(in, scale + 1));
}

/// The standard op `type`, with this node's attributes, on other inputs.
Results run_twin(const Operands& in, std::string_view type, std::vector<std::optional<Value>> inputs) {
  const bool channels_last = in.flag("channels_last");
  if (channels_last) inputs[0] = move_axis(*inputs[0], inputs[0]->axis(-1), inputs[0]->axis(1));
  const Operands twin{in.builder, in.node, in.integer("opset", in.opset), std::move(inputs)};
  Results results = operator_table().find(type)->second.import(twin);
  if (channels_last) results[0] = move_axis(results[0], 1, results[0].rank() - 1);
  return results;
}

Scaling read_linear_scaling(const Operands& in) {
  Scaling scaling = read_scaling(in, 1, in.integer("axis", 1));
  scaling.block = in.integer("block_size", 0);
  require(scaling.block >= 0, "its block size is negative");
  return scaling;
}

/// A bias of 32 bits, in steps of the product of two scales.
std::optional<Value> dequantise_bias(const Operands& in, std::size_t bias, const Value& scale) {
  return in.has(bias) ? std::optional(cast(in[bias], Element::Float) * scale) : std::nullopt;
}

Results linear_conv(const Operands& in) {
  const Results y =
      run_twin(in, "Conv",
               {dequantise_input(in, 0), dequantise_input(in, 3, 0), dequantise_bias(in, 8, in[1] * in[4])});
  return quantise_result(in, y[0], 6);
}

Results linear_gemm(const Operands& in) {
  const Results y = run_twin(in, "Gemm",
                             {dequantise_input(in, 0), dequantise_input(in, 3, in.flag("transB") ? 0 : 1),
                              dequantise_bias(in, 6, in[1] * in[4] * in.number("alpha", 1))});
  return in.has(7) ? quantise_result(in, y[0], 7) : y[0];
}

Results linear_concat(const Operands& in) {
  std::vector<std::optional<Value>> parts{dequantise_input(in, 2)};
  for (std::size_t input = 5; input < in.inputs.size(); input += 3)
    parts.emplace_back(dequantise_input(in, input));
  return quantise_result(in, run_twin(in, "Concat", std::move(parts))[0], 0);
}

Value with_bias(const Operands& in, const Value& product, std::size_t bias) {
  return in.has(bias) ? product + in[bias] : product;
}

void refuse_dynamic_scales(std::string_view other_remedy) {
  throw Error(
      "it quantises with a scale that it takes from the whole clip, which a stream cannot know",
      fmt::format(R"(add --quantize int8 ("quantize": "int8" in a pipeline) to take scales frame by frame{})",
                  other_remedy));
}

/// The codes, the scale and the zero point, from the range of all of `x`.
Results quantise_dynamically(const Value& x) {
  Builder& builder = *x.builder;
  // The product that reads these codes will round each frame by its own range, so they stay floats.
  if (builder.quantize() == Quantize::Int8)
    return {as_codes(x), builder.scalar(1, Element::Float), builder.scalar(0, Element::Integer)};
  if (x.time) refuse_dynamic_scales(", or run the model on a sliding window, with --window and --hop");
  const auto extreme = [&](Reduction reduction, Binary function) {
    return apply(function, reshape_frames(reduce(reduction, x, identity_order(x.rank())), {}, {}), 0);
  };
  const Value least = extreme(Reduction::Min, Binary::Min);
  const Value range = extreme(Reduction::Max, Binary::Max) - least;
  const Value scale = range / 255 + cast(apply(Binary::Equal, range, 0), Element::Float);  // 1 for silence.
  const Value zero_point = apply(
      Unary::Kind::Round, apply(Unary{Unary::Kind::Clip, 0, 255}, apply(Unary::Kind::Neg, least) / scale));
  return {quantise(x, {scale, zero_point}, Format::UInt8), scale, as_codes(zero_point)};
}

Results dynamic_matmul(const Operands& in) {
  const Results a = quantise_dynamically(in[0]);
  return with_bias(in, matmul(dequantise(a[0], {a[1], a[2]}), dequantise_input(in, 1, -1)), 4);
}

Results integer_matmul_to_float(const Operands& in) {
  const auto operand = [&](std::size_t input, Index axis) {
    Scaling scaling = read_zero_point(in, input + 4, axis);
    scaling.scale = in[input + 2];
    return dequantise(in[input], scaling);
  };
  return with_bias(in, matmul(operand(0, -2), operand(1, -1)), 6);
}

/// Its weights are [directions, inputs, gates], with scales for each direction or for each gate of each.
Results dynamic_lstm(const Operands& in) {
  if (in.builder.quantize() != Quantize::Int8) refuse_dynamic_scales("");
  std::vector<std::optional<Value>> inputs = in.inputs;
  inputs.resize(8);
  for (const std::size_t weights : {1, 2}) {
    Scaling scaling = read_scaling(in, 6 + 2 * weights, 0);
    for (Value* numbers : {&scaling.scale, &scaling.zero_point}) {
      if (numbers->rank() == 2) *numbers = unsqueeze(*numbers, {1});
    }
    inputs[weights] = transpose(dequantise(in[weights], scaling), {0, 2, 1});
  }
  return run_twin(in, "LSTM", std::move(inputs));
}

/// Stored bytes, [rows, ...], as [rows, codes of `bits`].
Tensor unpack_codes(const Value& packed, Index rows, Index bits) {
  const Tensor stored = packed.tensor();
  require(stored.coded() != nullptr && stored.coded()->format == Format::UInt8 && !stored.coded()->scales &&
              stored.size() % rows == 0,
          "its packed weights or zero points are not rows of stored bytes");
  const Tensor bytes = stored.reshaped({rows, stored.size() / rows});
  if (bits >= 4) return bits == 4 ? as_half_bytes(bytes) : bytes;
  // No kernel reads 2 bits, so each code gets 4.
  CountedVector<char> wider(2 * bytes.size());
  for (Index i = 0; i < std::ssize(wider); ++i) {
    const int two = static_cast<int>(bytes.at(i / 2)) >> i % 2 * 4;
    wider[i] = static_cast<char>((two & 3) | (two & 12) << 2);
  }
  return make_deferred(Format::UInt4, {rows, 4 * bytes.shape()[1]},
                       std::string_view(wider.data(), wider.size()));
}

Results matmul_in_blocks(const Operands& in) {
  const Index depth = in.integer("K");
  const Index columns = in.integer("N");
  const Index bits = in.integer("bits", 4);
  const Index block = in.integer("block_size");
  require(depth > 0 && columns > 0 && block > 0 && (bits == 2 || bits == 4 || bits == 8),
          "its sizes are out of range, or its codes have not 2, 4 or 8 bits");
  if (in.has(4)) throw Error("its blocks are scattered by 'g_idx'", "quantise the model without reordering");
  const Index blocks = ceil_div(depth, block);
  Tensor zero_points = Tensor::filled({}, 1 << (bits - 1));
  if (in.has(3)) {
    zero_points = in[3].element == Element::Integer ? unpack_codes(in[3], columns, bits)
                                                    : in[3].tensor().reshaped({columns, blocks});
    require(zero_points.shape()[1] >= blocks, "it has too few zero points");
    zero_points = zero_points.cast_lazily(DType::Float32).sliced(1, 0, blocks).reshaped({columns, blocks, 1});
  }
  const Tensor weights =
      dequantised(unpack_codes(in[1], columns, bits).reshaped({columns, blocks, block}), zero_points,
                  in[2].tensor().reshaped({columns, blocks, 1}), in.builder.storage(Element::Float));
  // Zeros meet the unused end of the last block, so that the blocks stay whole.
  const Value x = blocks * block == depth
                      ? in[0]
                      : pad(in[0], in[0].axis(-1), 0, static_cast<double>(blocks * block - depth),
                            PadMode::Constant, in.builder.scalar(0, Element::Float));
  const Value matrix = in.builder.constant(weights.reshaped({columns, blocks * block}), Element::Float);
  return with_bias(in, matmul(x, transpose(matrix, {1, 0})), 5);
}

/// onnxruntime's QLinear ops that have one or two inputs, each with its scale and zero point.
void add_linear_twins(OperatorTable& table) {
  const std::pair<const char*, std::size_t> twins[] = {
      {"Add", 2},     {"Mul", 2},         {"LeakyRelu", 1},        {"Sigmoid", 1},
      {"Softmax", 1}, {"AveragePool", 1}, {"GlobalAveragePool", 1}};
  for (const auto& twin : twins) {
    const auto import = [twin](const Operands& in) {
      std::vector<std::optional<Value>> inputs;
      for (std::size_t i = 0; i < twin.second; ++i) inputs.emplace_back(dequantise_input(in, 3 * i));
      return quantise_result(in, run_twin(in, twin.first, std::move(inputs))[0], 3 * twin.second);
    };
    table[fmt::format("com.microsoft.QLinear{}", twin.first)] = {table.at(twin.first).along_time, import};
  }
}

}  // namespace

void add_quantised(OperatorTable& table) {
  const std::string_view conv = table.at("Conv").along_time;
  const std::string_view product = table.at("MatMul").along_time;
  constexpr std::string_view kDynamic = "needs a window, or `quantize: int8`";
  table["QuantizeLinear"] = {kFramewise, [](const Operands& in) {
                               return quantise(in[0], read_linear_scaling(in), format_of_codes(in, 2));
                             }};
  table["DequantizeLinear"] = {kFramewise,
                               [](const Operands& in) { return dequantise(in[0], read_linear_scaling(in)); }};
  table["DynamicQuantizeLinear"] = {kDynamic, [](const Operands& in) { return quantise_dynamically(in[0]); }};
  table["QLinearConv"] = {conv, linear_conv};
  table["QLinearMatMul"] = {product, [](const Operands& in) {
                              return quantise_result(
                                  in, matmul(dequantise_input(in, 0, -2), dequantise_input(in, 3, -1)), 6);
                            }};
  table["ConvInteger"] = {conv, [](const Operands& in) {
                            return as_codes(run_twin(in, "Conv",
                                                     {dequantise(in[0], read_zero_point(in, 2, 1)),
                                                      dequantise(in[1], read_zero_point(in, 3, 0))})[0]);
                          }};
  table["MatMulInteger"] = {product, [](const Operands& in) {
                              return as_codes(matmul(dequantise(in[0], read_zero_point(in, 2, -2)),
                                                     dequantise(in[1], read_zero_point(in, 3, -1))));
                            }};

  // What onnxruntime's quantisers and optimisers write.
  const std::string theirs = "com.microsoft.";
  for (const char* name : {"QuantizeLinear", "DequantizeLinear", "QLinearConv"})
    table[theirs + name] = table.at(name);
  add_linear_twins(table);
  table[theirs + "QLinearConcat"] = {table.at("Concat").along_time, linear_concat};
  table[theirs + "QLinearWhere"] = {
      kFramewise, [](const Operands& in) {
        return quantise_result(in, where(in[0], dequantise_input(in, 1), dequantise_input(in, 4)), 7);
      }};
  table[theirs + "QGemm"] = {product, linear_gemm};
  table[theirs + "MatMulIntegerToFloat"] = {product, integer_matmul_to_float};
  table[theirs + "MatMulNBits"] = {product, matmul_in_blocks};
  table[theirs + "DynamicQuantizeMatMul"] = {kDynamic, dynamic_matmul};
  table[theirs + "DynamicQuantizeLSTM"] = {"needs `quantize: int8`", dynamic_lstm};
}

}  // namespace pl::onnx
