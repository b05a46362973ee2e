#include "config/nam/levels.h"

#include <fmt/format.h>

#include <cmath>

#include "ops/math/arithmetic.h"
#include "ops/spec/signal_attributes.h"

namespace pl::nam {
namespace {

/// The node's `attribute` less the capture's own figure under `key`, or zero if the node does not have it.
double above_capture(const Json& model, const NodeRequest& request, std::string_view attribute,
                     const std::string& key) {
  if (!request.has(attribute)) return 0;
  const Json::json_pointer place("/metadata/" + key);
  if (!model.contains(place) || !model[place].is_number()) {
    throw Error(
        fmt::format("'{}' needs the capture's '{}', which its metadata does not have", attribute, key),
        "remove it, and set the level with a 'mul' node");
  }
  const double decibels = request.get<double>(attribute) - as_number(model[place]);
  if (std::abs(decibels) <= 200) return decibels;
  throw Error(fmt::format("'{}' is {} dB from the capture's '{}'", attribute, decibels, key),
              "give it in dB");
}

}  // namespace

Gains read_gains(const Json& model, const NodeRequest& request) {
  if (request.has("loudness")) forbid(request, {"output_level"}, "'loudness'");
  return {above_capture(model, request, "input_level", "input_level_dbu"),
          above_capture(model, request, "loudness", "loudness") -
              above_capture(model, request, "output_level", "output_level_dbu")};
}

NodeId amplify(const NodeRequest& request, NodeId signal, double decibels) {
  if (decibels == 0) return signal;
  const NodeId factor = request.add_constant(Tensor::filled({}, std::pow(10, decibels / 20)));
  return request.add(make_arithmetic(Binary::Mul), {signal, factor});
}

}  // namespace pl::nam
