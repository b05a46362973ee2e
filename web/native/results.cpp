#include "web/native/results.h"

#include <array>

#include "config/json/json_values.h"

namespace pl::web {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json describe_ports(const std::vector<Port>& ports) {
  Json all = Json::array();
  for (const Port& port : ports) {
    Json& each = all.emplace_back();
    each["name"] = port.name;
    each["shape"] = port.type.shape;
    each["channels"] = port.channels();
    each["labels"] = port.labels;
    each["rate"] = or_null(port.rate);
    each["ratio"] = port.ratio.value();
    each["lookahead"] = or_null(port.lookahead);
    each["delay"] = or_null(port.delay);
    each["events"] = port.events != EventKind::None;
  }
  return all;
}

/// JSON has no infinity, so an open end of a range is written as null.
Json describe_parameters(const std::vector<GraphParameter>& parameters) {
  Json all = Json::array();
  for (const GraphParameter& parameter : parameters) {
    Json& each = all.emplace_back();
    each["name"] = parameter.name;
    each["value"] = parameter.value;
    each["min"] = parameter.min;
    each["max"] = parameter.max;
    each["unit"] = parameter.unit;
  }
  return all;
}

}  // namespace

std::string describe(const Plan& plan) {
  Json facts;
  facts["pulse"] = plan.pulse;
  facts["dtype"] = to_string(plan.inputs.front().type.dtype);
  facts["inputs"] = describe_ports(plan.inputs);
  facts["outputs"] = describe_ports(plan.outputs);
  facts["parameters"] = describe_parameters(plan.parameters);
  facts["macsPerFrame"] = plan.macs_per_pulse() / static_cast<double>(plan.pulse);
  facts["streamBytes"] = plan.stream_bytes;
  facts["weightBytes"] = plan.weight_bytes();
  // A model's names need not be UTF-8.
  return facts.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void append_event(std::string& bytes, const Port& port, Index channel, const Event& event) {
  const Ratio to_input = port.ratio.inverse();
  const std::array row{static_cast<double>(to_input.floor_of(event.start)),
                       static_cast<double>(to_input.floor_of(event.end)), event.value,
                       static_cast<double>(channel)};
  bytes.append(reinterpret_cast<const char*>(row.data()), sizeof row);
}

std::string encode_frames(const Port& port, DType dtype, const std::byte* frames, Frames first,
                          Frames count) {
  const FrameType type{port.type.shape, dtype};
  if (port.events == EventKind::None)
    return {reinterpret_cast<const char*>(frames), static_cast<std::size_t>(count * type.bytes())};
  std::string events;
  for_each_event(type, frames, first, count, [&](Frames /*t*/, Index channel, const Event& event) {
    append_event(events, port, channel, event);
  });
  return events;
}

}  // namespace pl::web
