#include "config/nam/network.h"

#include <fmt/format.h>

#include <limits>

#include "engine/evaluate.h"
#include "engine/limits.h"
#include "ops/conv/conv.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/shape/rearrange.h"

namespace pl::nam {
namespace {

using Kind = Unary::Kind;

constexpr std::string_view kExportAgain = "export or download the model again";

double number_at(const Json& config, const std::string& key, double fallback) {
  return is_set(config, key) ? read_key(config, key, as_number) : fallback;
}

Signal leaky_hard_tanh(Network& network, const Json& settings, const Signal& x) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto clip = [&](const Signal& y, double low, double high) {
    return network.add(make_activation({Kind::Clip, low, high}), {y});
  };
  const Signal inside = clip(x, number_at(settings, "min_val", -1), number_at(settings, "max_val", 1));
  const Signal beyond = network.apply(Binary::Sub, x, inside);
  const Signal below =
      network.apply(Binary::Mul, clip(beyond, -kInfinity, 0), number_at(settings, "min_slope", 0.01));
  const Signal above =
      network.apply(Binary::Mul, clip(beyond, 0, kInfinity), number_at(settings, "max_slope", 0.01));
  return network.apply(Binary::Add, network.apply(Binary::Add, inside, below), above);
}

/// A model that names this approximation was trained with it, so tanh will not do.
Signal fast_tanh(Network& network, const Signal& x) {
  const Signal size = network.add(make_activation({Kind::Abs}), {x});
  const auto polynomial = [&](std::initializer_list<double> descending) {
    Signal sum = network.constant(Tensor::filled({1}, 0));
    for (const double coefficient : descending)
      sum = network.apply(Binary::Add, network.apply(Binary::Mul, size, sum), coefficient);
    return sum;
  };
  constexpr double kA = 2.45550750702956;
  constexpr double kB = 2.44506634652299;
  constexpr double kC = 0.814642734961073;
  const Signal numerator =
      network.apply(Binary::Mul, x, polynomial({0.821226666969744, 0.893229853513558, kA, kA}));
  return network.apply(Binary::Div, numerator, polynomial({kC, 1, kB * kC, kB, kB}));
}

}  // namespace

bool is_set(const Json& config, const std::string& key) {
  return config.contains(key) && !config[key].is_null();
}

Index count_at(const Json& config, const std::string& key, std::optional<Index> fallback) {
  if (fallback && !is_set(config, key)) return *fallback;
  return read_key(config, key, [](const Json& value) { return as_integer(value, 1); });
}

bool flag_at(const Json& config, const std::string& key, bool fallback) {
  return is_set(config, key) ? read_key(config, key, as_boolean) : fallback;
}

Shape counts_at(const Json& config, const std::string& key) {
  return read_key(config, key, [](const Json& list) {
    if (list.empty()) throw wrong_value(list, "at least one number");
    return read_each(list, [](const Json& value) { return as_integer(value, 1); });
  });
}

Weights::Weights(Network& network, const Json& model, std::string prefix)
    : network_(network), prefix_(std::move(prefix)), values_(read_key(model, "weights", [](const Json& list) {
        return read_each(as_list(list), as_number);
      })) {}

Tensor Weights::take(const Shape& shape) {
  const Index count = element_count(shape);
  if (count > std::ssize(values_) - next_) {
    throw Error(fmt::format("it has {} weights, fewer than its configuration needs", values_.size()),
                kExportAgain);
  }
  next_ += count;
  return {shape, std::span(values_).subspan(next_ - count, count)};
}

NamedTensor Weights::take(const std::string& name, const Shape& shape, bool trained_by_default) {
  ModelWeights& named = network_.named_weights();
  const Tensor values = named.choose(prefix_ + name, take(shape));
  if (named.trace() == nullptr) return {values};
  const NodeId constant = network_.request().add_constant(values);
  named.note(prefix_ + name, constant, {}, trained_by_default);
  return {values, constant};
}

Filter Weights::take_filter(const std::string& name, Width in, Width out, Index taps, bool has_bias,
                            Index groups) {
  check_channels(in.stored, in.stored, out.stored, groups);
  if (in.used > in.stored || out.used > out.stored ||
      (groups > 1 && (in.used < in.stored || out.used < out.stored))) {
    throw Error("its channels cannot be slimmed to this size", "use a 'size' of 1");
  }
  Filter filter{.name = prefix_ + name, .groups = groups};
  const auto take_used = [&](Index place, const std::string& part, const Shape& shape) {
    const auto used = [&](const Tensor& all) {
      const Tensor outputs = all.sliced(0, 0, out.used);
      return all.rank() == 1 ? outputs : outputs.sliced(1, 0, in.used / groups);
    };
    const NamedTensor stored = take(name + part, shape);
    if (stored.constant) filter.copies[place] = {*stored.constant, used(positions(shape))};
    return used(stored.values);
  };
  filter.weights = take_used(0, ".weights", {out.stored, in.stored / groups, taps});
  filter.bias = has_bias ? take_used(1, ".bias", {out.stored}) : Tensor::filled({out.used}, 0);
  return filter;
}

void Weights::finish() const {
  if (next_ == std::ssize(values_)) return;
  throw Error(fmt::format("it has {} weights, but its configuration needs {}", values_.size(), next_),
              kExportAgain);
}

Signal Network::add(const OpPtr& op, const std::vector<Signal>& inputs) {
  std::vector<NodeId> nodes;
  Clips silence{.is_constant = std::vector<bool>(inputs.size())};
  for (const Signal& input : inputs) {
    nodes.push_back(input.node);
    silence.inputs.push_back(input.at_rest.reshaped({1, 1, input.channels()}));
  }
  const NodeId node = request_.add(op, std::move(nodes));
  silence.output = request_.graph[node].type;
  spend_work(op->macs(request_.graph.types_of(request_.graph[node].inputs), silence.output));
  return {node, op->evaluate(silence).reshaped({silence.output.size()})};
}

Signal Network::fold(const OpPtr& op, const std::vector<Signal>& constants) {
  std::vector<NodeId> nodes;
  for (const Signal& input : constants) nodes.push_back(input.node);
  const NodeId node = add_or_fold(request_.graph, request_.name + "/value", op, nodes);
  if (request_.trace != nullptr) request_.trace->foldings[node] = {op, nodes};
  return {node, *request_.graph[node].constant};
}

Signal Network::constant(const Tensor& value) {
  return {request_.add_constant(value), value.cast(request_.dtype)};
}

Signal Network::constant(const NamedTensor& tensor) {
  return tensor.constant ? Signal{*tensor.constant, tensor.values.cast(request_.dtype)}
                         : constant(tensor.values);
}

void Network::note_holder(NodeId node, const NamedTensor& tensor) const {
  if (!tensor.constant) return;
  auto& copies = request_.trace->copies[node];
  copies.emplace(std::ssize(copies), WeightTrace::Copy{*tensor.constant, positions(tensor.values.shape())});
}

Signal Network::conv(const Signal& x, const Filter& filter, Index dilation) {
  const Index taps = filter.weights.shape()[2];
  const Window time{.taps = taps, .dilation = dilation, .pad_before = checked_product(taps - 1, dilation)};
  Signal result = add(make_conv({.weights = filter.weights,
                                 .bias = filter.bias,
                                 .groups = filter.groups,
                                 .axes = {time},
                                 .fill = x.at_rest}),
                      {x});
  request_.graph.rename(result.node, request_.name + "/" + filter.name);
  if (WeightTrace* trace = request_.trace) {
    trace->copies[result.node] = filter.copies;
    trace->pads_from_weights = true;
  }
  return result;
}

Signal Network::apply(Binary function, const Signal& x, const Signal& y) {
  return add(make_arithmetic(function), {x, y});
}

Signal Network::half(const Signal& x, Index which) {
  return add(make_remap(positions({x.channels() / 2}, which * x.channels() / 2)), {x});
}

Signal Network::activate(const Json& activation, const Signal& x) {
  const std::string type =
      activation.is_object() ? read_key(activation, "type", as_text) : as_text(activation);
  if (type == "Fasttanh") return fast_tanh(*this, x);
  if (type == "LeakyHardtanh" || type == "LeakyHardTanh") return leaky_hard_tanh(*this, activation, x);
  if (type == "PReLU" && is_set(activation, "negative_slopes")) {
    const auto slopes =
        read_key(activation, "negative_slopes", [](const Json& list) { return read_each(list, as_number); });
    return apply(Binary::PRelu, x, constant(Tensor({std::ssize(slopes)}, slopes)));
  }
  const Unary leaky{Kind::LeakyRelu, number_at(activation, "negative_slope", 0.01)};
  const std::map<std::string, Unary> functions{{"Tanh", {Kind::Tanh}},
                                               {"Hardtanh", {Kind::Clip, -1, 1}},
                                               {"ReLU", {Kind::Relu}},
                                               {"LeakyReLU", leaky},
                                               {"PReLU", leaky},
                                               {"Sigmoid", {Kind::Sigmoid}},
                                               {"SiLU", {Kind::Silu}},
                                               {"Hardswish", {Kind::HardSwish}},
                                               {"Softsign", {Kind::Softsign}}};
  if (functions.contains(type)) return add(make_activation(functions.at(type)), {x});
  std::vector<std::string> names;
  for (const auto& entry : functions) names.push_back(entry.first);
  throw Error(fmt::format("the activation '{}' is not supported", type), suggest(type, names));
}

}  // namespace pl::nam
