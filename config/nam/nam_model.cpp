#include "config/nam/nam_model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "config/graph_input.h"
#include "config/json/foreign_json.h"
#include "config/nam/levels.h"
#include "config/nam/network.h"
#include "engine/limits.h"
#include "ops/conv/conv.h"
#include "ops/filters/fir.h"
#include "ops/math/arithmetic.h"
#include "ops/math/reduce.h"
#include "ops/recurrent/recurrent.h"
#include "ops/shape/rearrange.h"
#include "pulse/plan/timing.h"

namespace pl::nam {
namespace {

/// Filters each channel. A FIR's past is zeros, so it is given the difference from what silence leaves.
Signal filter_with(Network& network, const NamedTensor& response, const Signal& x) {
  const std::vector<double> rest = x.at_rest.to_vector();
  const bool rests_at_zero = std::count(rest.begin(), rest.end(), 0.0) == std::ssize(rest);
  const Signal moving = rests_at_zero ? x : network.apply(Binary::Sub, x, network.constant(x.at_rest));
  Signal filtered{network.request().add(make_fir(response.values), {moving.node}), moving.at_rest};
  network.note_holder(filtered.node, response);
  if (rests_at_zero) return filtered;
  const Signal gain = network.fold(make_reduce(Reduction::Sum, 0, 1), {network.constant(response)});
  const Signal level = network.fold(make_arithmetic(Binary::Mul), {network.constant(x.at_rest), gain});
  return network.apply(Binary::Add, filtered, level);
}

/// As many outputs as inputs share one response and one bias. One input to several outputs, or several inputs
/// summed into one output, have a response for each in turn, and then a bias for each output.
Signal build_linear(Network& network, const Json& config, Weights& weights, const Signal& input) {
  const Index taps = count_at(config, "receptive_field");
  const Index inputs = input.channels();
  const Index outputs = count_at(config, "out_channels", 1);
  Signal y = input;
  if (inputs == outputs) {
    y = filter_with(network, weights.take("taps", {taps}), input);
  } else if (inputs == 1 || outputs == 1) {
    std::vector<Signal> parts;
    for (Index i = 0; i < std::max(inputs, outputs); ++i) {
      const NamedTensor response = weights.take(fmt::format("taps.{}", i), {taps});
      parts.push_back(filter_with(network, response,
                                  inputs == 1 ? input : network.add(make_remap(positions({1}, i)), {input})));
    }
    y = network.add(make_remap(positions({std::ssize(parts)})), parts);
    if (outputs == 1) y = network.add(make_reduce(Reduction::Sum, 0, 1), {y});
  } else {
    throw Error(fmt::format("a Linear model cannot make {} channels of {}", outputs, inputs),
                "use as many outputs as inputs, or one of either");
  }
  if (!flag_at(config, "bias", false)) return y;
  return network.apply(Binary::Add, y,
                       network.constant(weights.take("bias", {inputs == outputs ? 1 : outputs})));
}

Signal build_convnet(Network& network, const Json& config, Weights& weights, const Signal& input) {
  const Index channels = count_at(config, "channels");
  const bool normalises = flag_at(config, "batchnorm", false);
  Signal x = input;
  for (Index block = 0; const Index dilation : counts_at(config, "dilations")) {
    const std::string name = fmt::format("blocks.{}.", block++);
    x = network.conv(x,
                     weights.take_filter(name + "conv", x.channels(), channels, 2, !normalises,
                                         count_at(config, "groups", 1)),
                     dilation);
    if (normalises) {
      const Tensor mean = weights.take({channels});
      const Tensor variance = weights.take({channels});
      const NamedTensor scale = weights.take(name + "batchnorm.weights", {channels});
      const NamedTensor shift = weights.take(name + "batchnorm.bias", {channels});
      const double epsilon = weights.take({}).at(0);
      Tensor standardise({channels}, DType::Float64), centre({channels}, DType::Float64);
      for (Index i = 0; i < channels; ++i) {
        standardise.set(i, 1 / std::sqrt(variance.at(i) + epsilon));
        centre.set(i, -mean.at(i));
      }
      x = network.apply(Binary::Add, x, network.constant(centre));
      x = network.apply(Binary::Mul, x, network.constant(standardise));
      x = network.apply(Binary::Mul, x, network.constant(scale));
      x = network.apply(Binary::Add, x, network.constant(shift));
    }
    x = read_key(config, "activation",
                 [&](const Json& activation) { return network.activate(activation, x); });
  }
  return network.conv(x, weights.take_filter("head", channels, count_at(config, "out_channels", 1), 1, true));
}

/// Each layer starts from its stored state, and then has half a second of silence to settle.
Signal build_lstm(Network& network, const Json& config, Weights& weights, const Signal& input) {
  NodeRequest& request = network.request();
  const Index size = count_at(config, "hidden_size");
  const Frames settling = std::max<Frames>(static_cast<Frames>(network.rate() / 2), 1);
  const auto evaluate = [&](const OpPtr& op, const std::vector<Tensor>& clips, Index width) {
    std::vector<bool> is_constant(clips.size(), true);
    is_constant[0] = false;
    return op->evaluate({clips, is_constant, {{1, 1, width}, request.dtype}});
  };
  const auto as_clip = [&](const Tensor& state) {
    return state.cast(request.dtype).reshaped({1, 1, 1, size});
  };
  Signal x = input;
  Tensor silence = input.at_rest.broadcast_to({1, settling, 1, 1, input.channels()});
  for (Index layer = 0; layer < count_at(config, "num_layers"); ++layer) {
    // The file's gates are input, forget, candidate, output.
    const Shape gate_order{0, 3, 1, 2};
    const Index inputs = x.channels();
    const NamedTensor stored =
        weights.take(fmt::format("layers.{}.weights", layer), {4 * size, inputs + size});
    const NamedTensor stored_bias = weights.take(fmt::format("layers.{}.bias", layer), {4 * size});
    const auto reordered = [&](const Tensor& gates) {
      return take(gates.reshaped({4, gates.size() / 4}), 0, gate_order).reshaped(gates.shape());
    };
    const Tensor matrix = reordered(stored.values);
    const Tensor bias = reordered(stored_bias.values);
    const Tensor hidden = weights.take({size});
    const Tensor cell = weights.take({size});

    spend_work(static_cast<double>(settling) *
               (static_cast<double>(matrix.size()) * cost::kVectorMultiplyAdd / 2 +
                static_cast<double>(size) * cost::kFunction));
    const OpPtr project = make_dense({1, 1, inputs}, matrix.sliced(1, 0, inputs), bias);
    RecurrentParams params{RecurrentParams::Cell::Lstm, matrix.sliced(1, inputs, inputs + size),
                           Tensor::filled({4 * size}, 0)};
    const OpPtr lstm = make_recurrent(params);
    params.emits_cell = true;
    const Tensor states =
        evaluate(make_recurrent(params),
                 {evaluate(project, {silence}, 4 * size), as_clip(hidden), as_clip(cell)}, 2 * size);
    silence = states.sliced(4, 0, size);
    const Tensor settled = states.sliced(1, settling - 1, settling).reshaped({2, size});

    const NodeId projected = request.add(project, {x.node});
    const NodeId first_hidden = request.add_constant(settled.sliced(0, 0, 1));
    const NodeId frames =
        request.add(lstm, {projected, first_hidden, request.add_constant(settled.sliced(0, 1, 2))});
    network.note_holder(frames, stored);
    network.note_holder(frames, stored_bias);
    x = {request.add(make_reshape({size}), {frames}), settled.sliced(0, 0, 1).reshaped({size})};
  }
  return network.conv(x, weights.take_filter("head", size, count_at(config, "out_channels", 1), 1, true));
}

/// The first of a container's models whose `max_value` is above the size, or else the last.
const Json& choose_submodel(const Json& config, double size) {
  const Json& choices = read_key(config, "submodels", as_list);
  if (choices.empty()) throw Error("'submodels' is empty", "export the model again");
  const auto chosen = std::find_if(choices.begin(), choices.end() - 1, [&](const Json& choice) {
    return size < read_key(choice, "max_value", as_number);
  });
  return read_key(*chosen, "model", as_object);
}

const Json& models_in_series(const Json& config) {
  const Json& models = read_key(config, "models", as_list);
  if (models.empty()) throw Error("'models' is empty", "export the model again");
  return models;
}

/// A later patch keeps the meaning of what is there, so only the first two numbers matter.
void check_version(const Json& model) {
  constexpr std::array kNewest{0, 7};
  if (!is_set(model, "version")) return;
  const std::string text = read_key(model, "version", as_text);
  const char* const end = text.data() + text.size();
  std::array version{0, 0};
  const auto major = std::from_chars(text.data(), end, version[0]);
  if (major.ec != std::errc{} || major.ptr == end ||
      std::from_chars(major.ptr + 1, end, version[1]).ec != std::errc{})
    throw wrong_value(model["version"], R"(a version such as "0.7.0")").within("'version'");
  if (version <= kNewest) return;
  throw Error(
      fmt::format("its version is {:?}, and the newest that is known is {}", text, fmt::join(kNewest, ".")),
      "upgrade pulseline, or export the model with an older trainer");
}

/// Zero if neither the model nor any of those that it has in series states one.
double stated_rate(const Json& model) {
  double rate = is_set(model, "sample_rate") ? std::max(read_key(model, "sample_rate", as_number), 0.0) : 0;
  if (rate > 1e7) throw wrong_value(model["sample_rate"], "a 'sample_rate' in Hz").within("'sample_rate'");
  const Json& config = read_key(model, "config", as_object);
  if (!is_set(config, "models")) return rate;
  for (const Json& part : models_in_series(config)) {
    const double own = stated_rate(as_object(part));
    if (own > 0 && rate > 0 && own != rate) {
      throw Error(fmt::format("its models were captured at {} Hz and at {} Hz", rate, own),
                  "run them as two nodes of a pipeline, with a `resample` between");
    }
    rate = std::max(rate, own);
  }
  return rate;
}

Index input_channels_of(const Json& model, double size) {
  const Json& config = read_key(model, "config", as_object);
  if (is_set(config, "models")) return input_channels_of(as_object(models_in_series(config).front()), size);
  return is_set(config, "submodels") ? input_channels_of(choose_submodel(config, size), size)
                                     : count_at(config, "in_channels", 1);
}

/// Each model starts from the state that it is left in by what the one before makes of silence.
Signal build_sequential(Network& network, const Json& config, Weights& weights, const Signal& input) {
  Signal x = input;
  for (Index number = 0; const Json& model : models_in_series(config)) {
    x = at_place(fmt::format("model {}", number + 1), [&] {
      if (const Index wanted = input_channels_of(as_object(model), network.size()); wanted != x.channels()) {
        throw Error(
            fmt::format("it takes {} channels, and the model before it gives {}", wanted, x.channels()),
            "export the model again");
      }
      return network.build(model, x, fmt::format("{}models.{}.", weights.prefix(), number));
    });
    ++number;
  }
  return x;
}

}  // namespace

Signal Network::build(const Json& model, const Signal& input, const std::string& prefix) {
  check_version(model);
  const std::string architecture = read_key(model, "architecture", as_text);
  const Json& config = read_key(model, "config", as_object);
  if (architecture == "SlimmableContainer") return build(choose_submodel(config, size_), input, prefix);
  const std::map<std::string, decltype(&build_wavenet)> builders{{"WaveNet", build_wavenet},
                                                                 {"LSTM", build_lstm},
                                                                 {"ConvNet", build_convnet},
                                                                 {"Linear", build_linear},
                                                                 {"Sequential", build_sequential}};
  if (!builders.contains(architecture)) {
    throw Error(fmt::format("the architecture '{}' is not supported", architecture),
                "use a WaveNet, LSTM, ConvNet, Linear or Sequential model");
  }
  Weights weights(*this, model, prefix);
  Signal output = builders.at(architecture)(*this, config, weights, input);
  weights.finish();
  return output;
}

}  // namespace pl::nam

pl::NodeId pl::add_nam_model(NodeRequest& request, const LoadOptions& bare) {
  const Json model = parse_json(request.read_file(request.get<std::string>("file")));
  refuse_foreign_json(model, JsonKind::Nam);
  nam::check_version(as_object(model));
  const double stated = nam::stated_rate(model);
  const double rate = stated > 0 ? stated : 48000;
  const double size = request.get_or("size", 1.0);
  if (size > 1) throw Error(fmt::format("'size' is {}", size), "give a number from 0 to 1");
  const Index channels = nam::input_channels_of(model, size);
  Graph& graph = request.graph;
  if (request.inputs.empty()) {
    request.inputs = {
        add_graph_input(graph, "audio", {{channels}, request.dtype}, rate, bare, /*is_only_input=*/true)};
    request.name = kBareModelName;
  }
  if (request.inputs.size() != 1 || element_count(request.input_shape()) != channels) {
    throw Error(
        fmt::format("the model takes one input of {} channel{}, but is given {} with frames of {}", channels,
                    channels == 1 ? "" : "s", request.inputs.size(), to_string(request.input_shape())),
        "mix or select channels before it");
  }
  if (const auto given = request.timing().rate(request.inputs[0]); given && std::abs(*given - rate) > 1e-6) {
    throw Error(fmt::format("the model was captured at {} Hz, but its input is at {} Hz", rate, *given),
                fmt::format(R"(put {{"op": "resample", "rate": {}}} before it)", rate));
  }
  NodeId input = request.input_shape() == Shape{channels}
                     ? request.inputs[0]
                     : request.add(make_reshape({channels}), request.inputs);
  const nam::Gains gains = nam::read_gains(model, request);
  input = nam::amplify(request, input, gains.input);
  nam::Network network(request, rate, size);
  const NodeId output = network.build(model, {input, Tensor({channels}, request.dtype)}).node;
  network.named_weights().check_all_used();
  return nam::amplify(request, output, gains.output);
}
