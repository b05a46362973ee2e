// Ops that draw random numbers. A tensor that runs along time is drawn anew for each of its frames, and any
// other for each window, or each step of a loop, or else once.

#include "config/onnx/operators/random.h"

#include <algorithm>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/indexing.h"
#include "engine/digest.h"
#include "ops/math/random.h"

namespace pl::onnx {
namespace {

using Distribution = RandomParams::Distribution;

constexpr std::string_view kRandom = "a new draw for each frame";

Value draw(const Operands& in, RandomParams params, const Shape& shape, const std::optional<TimeAxis>& time,
           Element element) {
  Builder& builder = in.builder;
  Builder::Draws& draws = builder.draws;
  Digest key;
  key.add_word(draws.seed);
  key.add_bytes(in.node.name);
  key.add_number(in.node.type == "Dropout" ? static_cast<double>(in.integer("seed", 0))
                                           : in.number("seed", 0));
  key.add_word(draws.counts[in.node.name]++);
  params.key = key.value();
  if (builder.clip().in_window && !draws.call_number)
    refuse_streaming("each window draws random numbers of its own");
  const NodeId number = time ? builder.counter_of(time->length)
                             : draws.call_number.value_or(builder.scalar(0, Element::Double).node);
  const NodeId node = builder.add(make_random(params, {shape, builder.storage(element)}), {number});
  return builder.wrap(node, element, shape, time);
}

Element element_or(const Operands& in, Element otherwise) {
  return in.attribute<Shape>("dtype") != nullptr ? element_of(in.integer("dtype")) : otherwise;
}

Results random_tensor(const Operands& in, Distribution distribution, bool is_like_input) {
  const bool is_normal = distribution == Distribution::Normal;
  const RandomParams params{distribution, in.number(is_normal ? "mean" : "low", 0),
                            in.number(is_normal ? "scale" : "high", 1)};
  const Element element = element_or(in, is_like_input ? in[0].element : Element::Float);
  require(element == Element::Float || element == Element::Double, "it draws numbers that are not floats");
  if (is_like_input) return draw(in, params, in[0].shape, in[0].time, element);
  require(in.attribute<Shape>("shape") != nullptr, "its attribute 'shape' is missing");
  const Shape shape = in.integers("shape");
  require(std::all_of(shape.begin(), shape.end(), [](Index size) { return size >= 0; }),
          "a size is negative");
  return draw(in, params, shape, {}, element);
}

Value uniform_like(const Operands& in, const Value& x) {
  return draw(in, {Distribution::Uniform}, x.shape, x.time,
              x.element == Element::Double ? x.element : Element::Float);
}

Results bernoulli(const Operands& in) {
  return cast(apply(Binary::Less, uniform_like(in, in[0]), in[0]), element_or(in, in[0].element));
}

/// The class with the greatest logit, after Gumbel noise is added to each, is a draw from their softmax.
Results multinomial(const Operands& in) {
  const Index samples = in.integer("sample_size", 1);
  require(in[0].rank() == 2 && samples > 0, "its input is not a matrix, or it draws no samples");
  const Value logits = unsqueeze(in[0], {1});
  Shape shape = logits.shape;
  shape[1] = samples;
  const Value uniform = draw(in, {Distribution::Uniform}, shape, logits.time, Element::Double);
  const Value noise = apply(Unary::Kind::Log, apply(Unary::Kind::Neg, apply(Unary::Kind::Log, uniform)));
  return squeeze(ranking(logits - noise, 2, 1, true, false), {2});
}

bool drops_at_random(const NodeData& node) {
  return node.type == "Dropout" && node.inputs.size() > 2 && !node.inputs[2].empty();
}

}  // namespace

Results drop_at_random(const Operands& in) {
  const double ratio = in.has(1) ? in[1].number() : 0.5;
  require(ratio >= 0 && ratio < 1, "its ratio is not from 0 to below 1");
  const Value kept = logical_not(apply(Binary::Less, uniform_like(in, in[0]), ratio));
  return {in[0] * kept / (1 - ratio), kept};
}

bool draws_random_numbers(const GraphData& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const NodeData& node) {
    const auto op = operator_table().find(node.type);
    const auto draws_within = [](const auto& attribute) {
      const auto* inner = std::get_if<std::shared_ptr<GraphData>>(&attribute.second);
      return inner != nullptr && draws_random_numbers(**inner);
    };
    return (op != operator_table().end() && op->second.along_time == kRandom) || drops_at_random(node) ||
           std::any_of(node.attributes.begin(), node.attributes.end(), draws_within);
  });
}

void add_random(OperatorTable& table) {
  for (const auto& [name, kind] :
       {std::pair("RandomNormal", Distribution::Normal), std::pair("RandomUniform", Distribution::Uniform)}) {
    for (const bool is_like : {false, true}) {
      table[std::string(name) + (is_like ? "Like" : "")] = {
          kRandom, [distribution = kind, is_like](const Operands& in) {
            return random_tensor(in, distribution, is_like);
          }};
    }
  }
  table["Bernoulli"] = {kRandom, bernoulli};
  table["Multinomial"] = {kRandom, multinomial};
}

}  // namespace pl::onnx
