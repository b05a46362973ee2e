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
#include "ops/shape/rearrange.h"
#include "pulse/plan/timing.h"

namespace pl::nam {
namespace {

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
  throw Error(fmt::format("its version is '{:.40}', and the newest that is known is {}", text,
                          fmt::join(kNewest, ".")),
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
