#include "apps/daemon/protocol.h"

#include <algorithm>
#include <cmath>

#include "apps/daemon/client_command.h"
#include "apps/io/json_output.h"
#include "apps/io/signal_writer.h"
#include "apps/io/survey_json.h"

namespace pl {
namespace {

using namespace std::string_view_literals;

/// With no more digits than its precision needs.
void append_number(fmt::memory_buffer& text, double value, DType dtype) {
  if (!std::isfinite(value)) {
    text.append("null"sv);
  } else if (value == 0 && std::signbit(value)) {
    text.append("-0.0"sv);  // Parsers take "-0" for an integer.
  } else if (dtype == DType::Float32) {
    fmt::format_to(fmt::appender(text), "{}", static_cast<float>(value));
  } else {
    fmt::format_to(fmt::appender(text), "{}", value);
  }
}

/// A float32's 0.1 is to be written as 0.1, and not as the float64 0.10000000149011612.
Json with_fewest_digits(double value, DType dtype) {
  fmt::memory_buffer text;
  append_number(text, value, dtype);
  return Json::parse(text.begin(), text.end());
}

std::string format_values(const FrameType& type, const FrameBlock& frames) {
  const Index size = type.size();
  fmt::memory_buffer text;
  text.append("[["sv);
  Index count = 0;
  for_each_value(type, frames.data(), frames.size(), [&](double value) {
    if (count > 0) text.append(count % size == 0 ? "],["sv : ","sv);
    append_number(text, value, type.dtype);
    ++count;
  });
  text.append("]]"sv);
  return fmt::to_string(text);
}

SignalLayout layout_for_client(const Port& port, const Origin& origin) {
  return {.name = port.name,
          .type = port.type,
          .rate = port.rate,
          .events = port.events,
          .ratio = port.ratio,
          .labels = port.labels,
          .start = origin.start};
}

Json name_of(const Port& port, Index channel) {
  return channel >= 0 && channel < std::ssize(port.labels) ? Json(port.labels[channel]) : Json(channel);
}

std::string format_event(const ReportedEvent& found, const Port& port, const Origin& origin) {
  const SignalLayout layout = layout_for_client(port, origin);
  const double seconds = layout.seconds(origin.frame, found.event.start);
  // A list of members would make an array of each, and a thousand sensors send many events.
  Json json;
  json["type"] = "event";
  json["output"] = port.name;
  json["frame"] = origin.frame + port.ratio.inverse().floor_of(found.event.start);
  json["time"] = seconds;
  if (port.events == EventKind::Spans) json["end"] = layout.seconds(origin.frame, found.event.end);
  json["value"] = with_fewest_digits(found.event.value, port.type.dtype);
  json["at"] = port.ratio.ceil_of(origin.frame) + found.at;
  if (port.channels() > 1) json["channel"] = name_of(port, found.channel);
  if (origin.start) json["timestamp"] = format_timestamp(origin.start->after(seconds));
  return dump_json(json);
}

Json to_json(const ParameterChange& change) {
  return {{"type", "set"},
          {"name", change.name},
          {"value", change.value},
          {"frame", change.frame},
          {"ramp", change.ramp}};
}

Json to_json(const Reload& reload) {
  Json json = {{"type", "reload"}, {"revision", reload.revision}, {"frame", reload.changeover.frame}};
  for (const Crossfade& fade : reload.changeover.outputs)
    json["outputs"].push_back({{"start", fade.start}, {"end", fade.end}});
  return json;
}

Json to_json(const Problem& problem) {
  return {{"type", "error"},
          {"reason", problem.refusal.reason().name},
          {"message", problem.refusal.what()},
          {"fatal", problem.is_fatal},
          {"frame", problem.frame}};
}

Json to_json(const End& end) {
  return {{"type", "end"},
          {"frame", end.frame},
          {"lengths", end.lengths},
          {"non_finite", end.non_finite},
          {"restarts", end.restarts},
          {"non_finite_outputs", end.non_finite_outputs},
          {"too_short", end.is_too_short}};
}

Json renumbered(Json json, const Plan& plan, Frames origin) {
  const auto add = [](Json& frame, Frames offset) { frame = frame.get<Frames>() + offset; };
  add(json["frame"], origin);
  for (std::size_t i = 0; json.contains("outputs") && i < plan.outputs.size(); ++i) {
    for (Json& frame : json["outputs"][i]) add(frame, plan.outputs[i].ratio.ceil_of(origin));
  }
  return json;
}

Json to_json(const Port& port) {
  Json json = {{"name", port.name},
               {"shape", port.type.shape},
               {"rate", or_null(port.rate)},
               {"ratio", {port.ratio.up, port.ratio.down}}};
  if (!port.labels.empty()) json["labels"] = port.labels;
  if (port.bin_width) json["bin_width"] = *port.bin_width;
  if (!port.spectrum_labels.empty()) json["spectrum_labels"] = port.spectrum_labels;
  return json;
}

Json list_alarms(const LiveStream& stream) {
  Json alarms = Json::array();
  for (const auto& [key, start] : stream.condition().alarms()) {
    const Port& port = stream.served()->plan->outputs[key.first];
    Json& alarm = alarms.emplace_back(Json{{"output", port.name},
                                           {"frame", port.ratio.inverse().floor_of(start)},
                                           {"time", static_cast<double>(start) / port.rate.value_or(1)}});
    if (port.channels() > 1) alarm["channel"] = name_of(port, key.second);
  }
  return alarms;
}

Json describe_last_value(const LiveStream& stream) {
  const std::optional<Condition::LastValue>& last = stream.condition().last_value();
  if (!last) return nullptr;
  const Plan& plan = *stream.served()->plan;
  const Port& port = (last->is_input ? plan.inputs : plan.outputs)[last->port];
  const auto labels_end = port.labels.begin() + std::min(std::ssize(port.labels), std::ssize(last->values));
  return {{"name", port.name},
          {"size", port.type.size()},
          {"labels", std::vector(port.labels.begin(), labels_end)},
          {"values", last->values}};
}

Json to_json(const std::vector<GraphParameter>& parameters) {
  Json json = Json::object();
  for (const GraphParameter& parameter : parameters) json[parameter.name] = parameter.value;
  return json;
}

void add_ports(Json& json, const Plan& plan) {
  json["pulse"] = plan.pulse;
  for (const Port& port : plan.inputs) json["inputs"].push_back(to_json(port));
  for (const Port& port : plan.outputs) {
    Json& output = json["outputs"].emplace_back(to_json(port));
    output["lookahead"] = or_null(port.lookahead);
    output["delay"] = or_null(port.delay);
    output["events"] = port.events == EventKind::None
                           ? Json(nullptr)
                           : Json(port.events == EventKind::Spans ? "spans" : "points");
  }
}

Json identify(const LiveStream& stream) {
  const StreamRequest& request = stream.request();
  return {{"id", stream.id()},
          {"pipeline", request.pipeline},
          {"revision", stream.served()->revision},
          {"key", request.key.empty() ? Json(nullptr) : Json(request.key)},
          {"parameters", to_json(stream.parameters())},
          {"parameter_ranges", parameter_ranges(*stream.served()->plan)},
          {"alarms", list_alarms(stream)}};
}

}  // namespace

std::vector<std::string> format_message(const Message& message, const Plan& plan, const Origin& origin) {
  const auto format = [&]<class Kind>(const Kind& kind) -> std::vector<std::string> {
    if constexpr (std::is_same_v<Kind, OutputBlock>) {
      const Port& port = plan.outputs[kind.output];
      std::vector<std::string> texts;
      for (const ReportedEvent& found : kind.events) texts.push_back(format_event(found, port, origin));
      if (port.events != EventKind::None) return texts;
      return {fmt::format(R"({{"type":"frames","output":{},"start":{},"frames":{}}})", dump_json(port.name),
                          port.ratio.ceil_of(origin.frame) + kind.start, format_frames(kind, plan))};
    } else if constexpr (std::is_same_v<Kind, Activity>) {
      return {format_activity(kind, layout_for_client(plan.outputs[kind.output], origin), origin.frame)};
    } else {
      return {dump_json(renumbered(to_json(kind), plan, origin.frame))};
    }
  };
  return std::visit(format, message);
}

std::string format_frames(const OutputBlock& block, const Plan& plan) {
  return format_values(plan.outputs[block.output].type, block.frames);
}

std::string format_input(const Port& port, Frames start, const FrameBlock& frames) {
  return fmt::format(R"({{"type":"input","input":{},"start":{},"frames":{}}})", dump_json(port.name),
                     port.ratio.floor_of(start), format_values(port.type, frames));
}

FrameBlock pack_frames(const OutputBlock& block, const Plan& plan) {
  const FrameType& type = plan.outputs[block.output].type;
  if (type.dtype == DType::Float32) return block.frames;
  FrameBlock packed(type.size() * size_of(DType::Float32), block.frames.size());
  decode_elements(ElementType::of(DType::Float64), block.frames.data(), packed.size() * type.size(),
                  DType::Float32, packed.data());
  return packed;
}

std::string format_ready(const LiveStream& stream) {
  Json json = {{"type", "ready"}, {"frame", stream.inbox().position()}};
  json.update(identify(stream));
  add_ports(json, *stream.served()->plan);
  for (std::size_t i = 0; i < json["outputs"].size(); ++i)
    json["outputs"][i]["frame"] = stream.outbox().positions()[i];
  return dump_json(json);
}

std::string format_stream(const LiveStream& stream) {
  const std::optional<double> latency = stream.usage().latency();
  const std::optional<Moment> heard = stream.condition().last_heard();
  Json json = identify(stream);
  json.update({{"source", stream.request().source},
               {"connected", stream.has_client()},
               {"recording", stream.is_recording()},
               {"rate", or_null(stream.served()->plan->inputs.front().rate)},
               {"frames", stream.position()},
               {"last", describe_last_value(stream)},
               {"last_heard_seconds", heard ? Json(seconds_between(*heard, now())) : Json(nullptr)},
               {"load", stream.usage().load()},
               {"latency_ms", latency ? Json(1000 * *latency) : Json(nullptr)},
               {"queued_input_bytes", stream.inbox().bytes()},
               {"queued_output_bytes", stream.outbox().bytes()}});
  return dump_json(json);
}

std::string format_pipeline(const Served& served, Index streams) {
  Json json = {{"name", served.name},
               {"revision", served.revision},
               {"streams", streams},
               {"parameters", to_json(served.plan->parameters)},
               {"parameter_ranges", parameter_ranges(*served.plan)}};
  add_ports(json, *served.plan);
  return dump_json(json);
}

std::string format_refusal(const Refusal& refusal) {
  return dump_json({{"type", "error"}, {"reason", refusal.reason().name}, {"message", refusal.what()}});
}

void apply_command(std::string_view text, LiveStream& stream) {
  const ClientCommand command = parse_client_command(text);
  if (command.kind == ClientCommand::Kind::Flush) return stream.flush();
  stream.set(command.name, command.value, command.ramp);
}

void apply_watcher_command(std::string_view text, LiveStream& stream) {
  const ClientCommand command = parse_client_command(text);
  if (command.kind != ClientCommand::Kind::Set) {
    throw Refusal(reasons::kBadRequest, "a watcher may send only a 'set'",
                  "leave the frames and the flush to the stream's client");
  }
  // The stream would tell its client of an unknown name, and the fault is not the client's.
  const auto is_named = [&](const GraphParameter& parameter) { return command.name == parameter.name; };
  if (std::none_of(stream.parameters().begin(), stream.parameters().end(), is_named)) {
    throw Refusal(reasons::kBadRequest, fmt::format("there is no parameter {:.64}", dump_json(command.name)),
                  "take a name from the 'ready' message");
  }
  if (!stream.has_room()) throw Refusal(reasons::kLimit, "the stream's queue is full", "try later");
  stream.set(command.name, command.value, command.ramp);
}

}  // namespace pl
