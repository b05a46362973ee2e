#include "ops/attention/attention.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/error.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/op_spec.h"

namespace pl {
namespace {

/// One head's result for query `t`, by the definition.
template <class T>
void attend_plainly(const AttentionParams& params, const Clips& clips, Index clip, Frames t, Index head,
                    T* output) {
  const Band& band = params.band;
  const Frames first = std::max<Frames>(band.first(t), 0);
  const Frames end = std::min(band.end(t), clips.length(0));
  const Index key_head = head / (params.heads / params.key_heads);
  const T* query = clips.frame<T>(1, clip, t) + head * params.depth;

  std::vector<double> weights;
  for (Frames key = first; key < end; ++key) {
    const T* numbers = clips.frame<T>(0, clip, key) + key_head * params.depth;
    double score = params.scale * std::inner_product(query, query + params.depth, numbers, 0.0);
    const Index place = key - t + band.farthest_back();
    const double varying =
        clips.inputs.size() > 2 ? clips.frame<T>(2, clip, t)[head * band.distances() + place] : 0;
    if (params.caps_varying_bias) score += varying;
    if (params.cap) score = *params.cap * std::tanh(score / *params.cap);
    if (!params.caps_varying_bias) score += varying;
    if (params.bias) {
      const Shape& shape = params.bias->shape();
      score += params.bias->at((t % shape[0] * shape[1] + head % shape[1]) * shape[2] + place);
    }
    weights.push_back(score);
  }
  const double greatest = *std::max_element(weights.begin(), weights.end());
  for (double& weight : weights) weight = std::exp(weight - greatest);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);

  std::vector<double> sums(params.value_depth);
  for (Frames key = first; key < end; ++key) {
    const T* value =
        clips.frame<T>(0, clip, key) + params.key_heads * params.depth + key_head * params.value_depth;
    for (Index i = 0; i < params.value_depth; ++i) sums[i] += weights[key - first] * value[i];
  }
  for (Index i = 0; i < params.value_depth; ++i) output[i] = static_cast<T>(sums[i] / total);
}

/// The numbers for each of `heads` in a frame of one of the node's inputs.
Index share_of_head(const NodeRequest& request, Index input, std::string_view what, Index heads) {
  const Index size = element_count(request.input_shape(input));
  if (size > 0 && size % heads == 0) return size / heads;
  throw Error(fmt::format("its {} have {} numbers a frame, which {} heads cannot share", what, size, heads),
              "list the queries, keys and values in that order, and check 'heads' and 'key_heads'");
}

Tensor read_distance_bias(const Tensor& bias, const AttentionParams& params) {
  const Index distances = params.band.distances();
  if (bias.shape() == Shape{distances} || bias.shape() == Shape{params.heads, distances})
    return bias.reshaped({1, bias.size() / distances, distances});
  throw Error(
      fmt::format("'bias' is {}", to_string(bias.shape())),
      fmt::format("give [{0}] or [{1}, {0}]: a number for each distance from {2} to {3}", distances,
                  params.heads, -params.band.farthest_back(), distances - 1 - params.band.farthest_back()));
}

NodeId build_attention(NodeRequest& request) {
  AttentionParams params{.heads = request.get<Index>("heads")};
  params.key_heads = request.get_or("key_heads", params.heads);
  if (params.heads % params.key_heads != 0) {
    throw Error(
        fmt::format("'key_heads' is {}, which does not divide {} heads", params.key_heads, params.heads),
        "give each head of keys the same number of heads of queries");
  }
  params.depth = share_of_head(request, 0, "queries", params.heads);
  params.value_depth = share_of_head(request, 2, "values", params.key_heads);
  if (const Index depth = share_of_head(request, 1, "keys", params.key_heads); depth != params.depth) {
    throw Error(fmt::format("a head's query has {} numbers, but its key has {}", params.depth, depth),
                "give them the same size, or set 'key_heads'");
  }
  params.band = {request.get<Index>("before"), request.get<Index>("after"), request.get<Index>("chunk")};
  params.scale = request.get_or("scale", 1 / std::sqrt(static_cast<double>(params.depth)));
  if (request.get_or("cap", 0.0) > 0) params.cap = request.get<double>("cap");
  if (request.has("bias")) params.bias = read_distance_bias(request.get<Tensor>("bias"), params);

  const Shape result{params.heads * params.value_depth};
  const NodeId cache = request.add(make_cache(), {request.inputs[1], request.inputs[2]});
  const NodeId heads = request.add(make_attention(std::move(params)), {cache, request.inputs[0]});
  return request.add(make_reshape(result), {heads});
}

}  // namespace

FrameType Attention::infer(std::span<const FrameType> inputs) const {
  return {{params_.heads, params_.value_depth}, inputs[0].dtype};
}

TimeRule Attention::time_rule() const {
  const Band& band = params_.band;
  return {.window = {.taps = band.keys(), .pad_before = band.farthest_back(), .pad_after = band.after},
          .chunk = band.chunk,
          .counts_frames = params_.bias && params_.bias->shape()[0] > 1};
}

Tensor Attention::evaluate(const Clips& clips) const {
  return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
    for (Index head = 0; head < params_.heads; ++head)
      attend_plainly(params_, clips, clip, t, head, output + head * params_.value_depth);
  });
}

double Attention::macs(std::span<const FrameType> /*inputs*/, const FrameType& /*output*/) const {
  return static_cast<double>(params_.band.keys()) *
         static_cast<double>(params_.heads * (params_.depth + params_.value_depth));
}

void add_attention_ops(std::vector<OpSpec>& table) {
  using Kind = AttributeKind;
  table.push_back(
      {.name = "attention",
       .summary =
           "Scaled dot-product attention over a band of frames. Its inputs are queries, keys and values.",
       .time_rule = "window",
       .least_inputs = 3,
       .most_inputs = 3,
       .attributes =
           {{.name = "before",
             .kind = Kind::Integer,
             .doc = "A query sees its own chunk, and this many frames before it.",
             .required = true,
             .minimum = 0},
            {.name = "after",
             .kind = Kind::Integer,
             .doc = "It also sees this many frames after its chunk.",
             .fallback = "0",
             .minimum = 0},
            {.name = "chunk",
             .kind = Kind::Integer,
             .doc = "The frames in a chunk. With 1, the band slides.",
             .fallback = "1",
             .minimum = 1},
            {.name = "heads",
             .kind = Kind::Integer,
             .doc = "Each frame of queries is cut into this many heads.",
             .fallback = "1",
             .minimum = 1},
            {.name = "key_heads",
             .kind = Kind::Integer,
             .doc = "The heads of keys and values, each shared by a run of `heads`; by default, `heads`.",
             .minimum = 1},
            {.name = "scale",
             .kind = Kind::Number,
             .doc = "Multiplies the scores; by default, 1 / sqrt(the size of a head's query)."},
            {.name = "cap",
             .kind = Kind::Number,
             .doc = "Unless it is 0, a scaled score s becomes cap x tanh(s / cap).",
             .minimum = 0},
            {.name = "bias",
             .kind = Kind::Tensor,
             .doc = "Added to the scores last: [distances] or [heads, distances], from the earliest key that "
                    "any query sees to the latest."}},
       .build = build_attention});
}

}  // namespace pl
