#include "apps/cli/run/remote_link.h"

#include <cmath>

#include "apps/cli/console.h"
#include "apps/io/failure.h"
#include "apps/io/json_output.h"
#include "engine/error.h"

namespace pl {
namespace {

template <class T>
std::optional<T> optional_at(const Json& json, const std::string& key) {
  const Json value = json.value(key, Json());
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

Port parse_port(const Json& json, Frames pulse) {
  Port port{.name = json.at("name"),
            .type = {json.at("shape").get<Shape>()},
            .ratio = {json.at("ratio").at(0), json.at("ratio").at(1)},
            .rate = optional_at<double>(json, "rate"),
            .lookahead = optional_at<Frames>(json, "lookahead"),
            .delay = optional_at<Frames>(json, "delay")};
  port.labels = json.value("labels", std::vector<std::string>());
  port.most_frames = port.ratio.ceil_of(pulse) + 1;
  if (const auto events = optional_at<std::string>(json, "events"))
    port.events = events == "spans" ? EventKind::Spans : EventKind::Points;
  return port;
}

Plan parse_plan(const Json& json) {
  Plan plan{.pulse = json.at("pulse")};
  for (const Json& port : json.at("inputs")) plan.inputs.push_back(parse_port(port, plan.pulse));
  for (const Json& port : json.at("outputs")) plan.outputs.push_back(parse_port(port, plan.pulse));
  for (const auto& parameter : json.at("parameters").items())
    plan.parameters.push_back({parameter.key(), parameter.value()});
  return plan;
}

/// JSON has only null for what is not finite.
double parse_value(const Json& json) { return json.is_null() ? NAN : json.get<double>(); }

OutputBlock parse_frames(const Json& json, Index output, const Port& port) {
  const Frames start = json.at("start");
  const Json& frames = json.at("frames");
  std::vector<float> values;
  for (const Json& frame : frames) {
    for (Index i = 0; i < port.type.size(); ++i)
      values.push_back(static_cast<float>(parse_value(frame.at(i))));
  }
  return {output, start, start + std::ssize(frames),
          FrameBlock::copy_of(values.data(), port.type.size() * Index{sizeof(float)}, std::ssize(frames))};
}

Index channel_of(const Json& json, const Port& port) {
  const Json channel = json.value("channel", Json(0));
  const Index number = channel.is_string()
                           ? std::find(port.labels.begin(), port.labels.end(), channel.get<std::string>()) -
                                 port.labels.begin()
                           : channel.get<Index>();
  return std::clamp<Index>(number, 0, port.channels() - 1);
}

OutputBlock parse_event(const Json& json, Index output, const Port& port) {
  const auto frame_at = [&](const Json& seconds) -> Frames {
    return std::llround(seconds.get<double>() * port.rate.value_or(1));
  };
  const Frames at = json.at("at");
  const Event event{frame_at(json.at("time")), frame_at(json.value("end", json.at("time"))),
                    parse_value(json.at("value"))};
  return {.output = output, .start = at, .end = at + 1, .events = {{at, event, channel_of(json, port)}}};
}

}  // namespace

std::shared_ptr<RemoteLink> RemoteLink::open(EventLoop& loop, const RemoteAddress& address,
                                             Handlers handlers) {
  auto link = std::make_shared<RemoteLink>();
  link->place_ = to_string(address.server);
  link->handlers_ = std::move(handlers);
  link->socket_ = connect_websocket(loop, address.server, address.target, address.headers);
  link->socket_->start(link);
  return link;
}

void RemoteLink::send(std::string message, bool is_text) {
  is_drained_ = false;
  socket_->send(std::move(message), is_text);
}

void RemoteLink::send_change(const std::string& name, double value, Frames ramp) {
  send(dump_json({{"type", "set"}, {"name", name}, {"value", value}, {"ramp", ramp}}), /*is_text=*/true);
}

void RemoteLink::on_drained() {
  is_drained_ = true;
  handlers_.on_drained();
}

void RemoteLink::on_piece(std::string_view bytes, bool is_text, bool is_last) try {
  message_ += bytes;
  if (!is_last) return;
  std::string message = std::exchange(message_, {});
  is_text ? take_text(message) : take_frames(message);
} catch (const Json::exception& fault) {
  throw Failure(place_, fmt::format("its answer makes no sense ({})", fault.what()),
                "check that it is a pulseline daemon");
}

void RemoteLink::take_frames(std::string_view bytes) {
  const Frames start = received_;
  const Index frame_bytes = plan_.outputs.at(0).type.bytes();
  received_ += std::ssize(bytes) / frame_bytes;
  handlers_.on_block(
      {0, start, received_, FrameBlock::copy_of(bytes.data(), frame_bytes, received_ - start)});
}

Index RemoteLink::find_output(const std::string& name) const {
  for (Index output = 0; output < std::ssize(plan_.outputs); ++output) {
    if (plan_.outputs[output].name == name) return output;
  }
  throw Failure(place_, fmt::format("a reload has renamed an output to '{}'", name), "run again");
}

void RemoteLink::take_text(std::string_view text) {
  const Json json = Json::parse(text);
  const std::string type = json.at("type");
  if (type == "ready") {
    plan_ = parse_plan(json);
    handlers_.on_ready(plan_);
  } else if (type == "frames" || type == "event") {
    const Index output = find_output(json.at("output"));
    handlers_.on_block((type == "event" ? parse_event : parse_frames)(json, output, plan_.outputs[output]));
  } else if (type == "reload") {
    report_warning(place_,
                   fmt::format("the pipeline was replaced at frame {}", json.at("frame").get<Frames>()));
  } else if (type == "error") {
    throw std::runtime_error(fmt::format("{}: {}", place_, json.at("message").get<std::string>()));
  } else if (type == "end") {
    has_ended_ = true;
    handlers_.on_end({json.at("frame"), json.at("lengths"), json.at("non_finite"), json.at("too_short"),
                      json.value("restarts", Index{0}), json.value("non_finite_outputs", Index{0})});
  }
}

void RemoteLink::on_closed(int status, std::string_view detail) {
  if (has_ended_) return;
  if (status == 0)
    throw Failure(place_, fmt::format("the connection was lost ({})", detail), "check the daemon's log");
  const Json json = Json::parse(detail, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || !json.contains("message")) {
    throw Failure(place_, fmt::format("the answer has status {}", status),
                  "check that it is a pulseline daemon");
  }
  const std::string message = json.at("message");
  if (status >= 500) throw std::runtime_error(fmt::format("{}: {}", place_, message));
  if (status == 401)
    throw Error(place_, "the token is missing or wrong", "give --token-file, or set PULSELINE_TOKEN");
  const std::size_t split = std::min(message.rfind("; "), message.size());
  throw Error(place_, message.substr(0, split), message.substr(std::min(split + 2, message.size())));
}

}  // namespace pl
