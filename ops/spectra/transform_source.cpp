#include "ops/spectra/transform_source.h"

#include <fmt/format.h>

#include "engine/error.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

/// The input of the nearest `op` on the way back from `node`.
std::optional<NodeId> input_of_earlier(const Graph& graph, std::optional<NodeId> node, std::string_view op) {
  for (; node && !graph[*node].inputs.empty(); node = graph[*node].inputs.front()) {
    if (graph[*node].op->name() == op) return graph[*node].inputs.front();
  }
  return std::nullopt;
}

}  // namespace

TransformSource find_transform(const NodeRequest& request) {
  const Graph& graph = request.graph;
  const Shape shape = request.input_shape();
  if (shape.empty() || shape.back() <= 2) {
    throw Error(fmt::format("its input's frames are {}, not a spectrum's magnitudes", to_string(shape)),
                "put 'welch' before it, or 'stft' and 'magnitude'");
  }
  const std::optional<NodeId> windows = input_of_earlier(graph, request.inputs[0], "fft");
  const std::optional<NodeId> signal = input_of_earlier(graph, windows, "frame");
  const Index transformed = windows ? graph[*windows].type.shape.back() : 0;
  const bool is_whole_spectrum = transformed / 2 + 1 == shape.back();
  if (!signal || !is_whole_spectrum) {
    require(request, {"rate"},
            "its input is not straight from an 'stft' or a 'welch', so give the rate of the signal whose "
            "spectrum it is");
  }
  const double rate =
      request.has("rate") || !signal ? request.get<double>("rate") : rate_of(request, *signal);
  if (rate == 0) throw Error("'rate' is 0", "give frames a second, above zero");
  return {is_whole_spectrum ? transformed : 2 * (shape.back() - 1), rate};
}

Attribute spectrum_rate_attribute() {
  return {.name = "rate",
          .kind = AttributeKind::Number,
          .doc =
              "The rate of the signal behind the spectrum; by default, that of the input of the `stft` or "
              "`welch` before it.",
          .minimum = 0};
}

}  // namespace pl
