#include "ops/spec/signal_attributes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "ops/shape/rearrange.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

/// Counts up to this are exact in float32, and their memory is within reason.
constexpr Frames kMostFrames = (1 << 24) - 2;

Frames checked_frames(double frames, std::string_view attribute) {
  if (frames <= kMostFrames) return std::llround(frames);
  throw Error(fmt::format("'{}' comes to {:.0f} frames, and the limit is {}", attribute, frames, kMostFrames),
              "shorten it, or lower the rate first with 'resample' or a pool");
}

}  // namespace

double rate_of(const NodeRequest& request, NodeId node) {
  if (const std::optional<double> rate = request.timing().rate(node)) return *rate;
  throw Error("it needs the rate of its input, which is not known",
              R"(give it a signal, and give the pipeline's input a "rate" or pass --rate)");
}

Frames read_seconds(const NodeRequest& request, std::string_view attribute) {
  return checked_frames(request.get<double>(attribute) * input_rate(request), attribute);
}

Frames read_frames_or_seconds(const NodeRequest& request, std::string_view attribute) {
  if (request.has("seconds")) {
    forbid(request, {attribute}, "'seconds'");
    return read_seconds(request, "seconds");
  }
  require(request, {attribute}, "give it, or 'seconds'");
  return checked_frames(static_cast<double>(request.get<Index>(attribute)), attribute);
}

std::vector<double> read_frequencies(const NodeRequest& request, std::size_t count) {
  std::vector<double> frequencies = request.get<std::vector<double>>("frequency");
  if (frequencies.size() != count || (count == 2 && frequencies[0] >= frequencies[1])) {
    throw Error(fmt::format("'frequency' is [{}]", fmt::join(frequencies, ", ")),
                count == 1 ? R"(give one number; only the types "bandpass" and "bandstop" take two)"
                           : "give the band as [low, high], in Hz");
  }
  const double rate = input_rate(request);
  for (double& frequency : frequencies) {
    if (frequency <= 0 || frequency >= rate / 2) {
      throw Error(fmt::format("'frequency' is {} Hz, and its input's rate is {} Hz", frequency, rate),
                  fmt::format("use a frequency above 0 and below {} Hz, half the rate", rate / 2));
    }
    frequency /= rate;
  }
  return frequencies;
}

Attribute band_type_attribute() {
  return {.name = "type",
          .kind = AttributeKind::Text,
          .doc = "What a design lets through; by default \"lowpass\".",
          .choices = {"lowpass", "highpass", "bandpass", "bandstop"}};  // As FilterBand::Type.
}

FilterBand::Type read_band_type(const NodeRequest& request) {
  const std::vector<std::string> names = band_type_attribute().choices;
  const auto found = std::find(names.begin(), names.end(), request.get_or("type", names.front()));
  return static_cast<FilterBand::Type>(found - names.begin());
}

FilterBand read_band(const NodeRequest& request) {
  FilterBand band{read_band_type(request)};
  const std::vector<double> edges = read_frequencies(request, band.has_two_edges() ? 2 : 1);
  band.low = edges.front();
  band.high = edges.back();
  return band;
}

std::vector<NodeId> inputs_and_value(const NodeRequest& request) {
  std::vector<NodeId> operands = request.inputs;
  if (request.live.contains("value")) {
    operands.push_back(request.live.at("value"));
  } else if (request.has("value")) {
    operands.push_back(request.add_constant(request.get<Tensor>("value")));
  }
  return operands;
}

void broadcast_together(const NodeRequest& request, std::vector<NodeId>& operands) {
  Shape shape;
  for (const NodeId operand : operands) shape = broadcast(shape, request.graph[operand].type.shape);
  for (NodeId& operand : operands) {
    const Node node = request.graph[operand];
    if (node.type.shape == shape) continue;
    // Whole-clip evaluation would take an op's result on a constant for a signal of one frame.
    operand = node.constant
                  ? request.add_constant(node.constant->broadcast_to(shape))
                  : request.add(make_remap(positions(node.type.shape).broadcast_to(shape)), {operand});
  }
}

void require(const NodeRequest& request, std::initializer_list<std::string_view> attributes,
             std::string_view remedy) {
  for (const std::string_view attribute : attributes) {
    if (!request.has(attribute)) throw Error(fmt::format("'{}' is missing", attribute), remedy);
  }
}

void forbid(const NodeRequest& request, std::initializer_list<std::string_view> attributes,
            std::string_view other) {
  for (const std::string_view attribute : attributes) {
    if (request.has(attribute)) {
      throw Error(fmt::format("'{}' does not go with {}", attribute, other), "remove one of the two");
    }
  }
}

void check_finite(const Tensor& tensor, std::string_view attribute) {
  for (Index i = 0; i < tensor.size(); ++i) {
    if (!std::isfinite(tensor.at(i))) {
      throw Error(fmt::format("element {} of '{}' is {}", i, attribute, tensor.at(i)), "give finite numbers");
    }
  }
}

}  // namespace pl
