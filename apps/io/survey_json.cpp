#include "apps/io/survey_json.h"

#include <cmath>

namespace pl {
namespace {

Json to_json(const Port& port) {
  Json json = {{"name", port.name}, {"shape", port.type.shape}, {"rate", or_null(port.rate)}};
  if (!port.labels.empty()) json["labels"] = port.labels;
  return json;
}

Json to_json(const Plan& plan) {
  Json json = {{"pulse", plan.pulse}, {"dtype", to_string(plan.inputs.front().type.dtype)}};
  for (const Port& port : plan.inputs) json["inputs"].push_back(to_json(port));
  for (const Port& port : plan.outputs) {
    Json& output = json["outputs"].emplace_back(to_json(port));
    output["lookahead"] = or_null(port.lookahead);
    output["steady_lookahead"] = or_null(port.steady_lookahead);
    output["delay"] = or_null(port.delay);
  }
  json["parameters"] = Json::object();
  for (const GraphParameter& parameter : plan.parameters)
    json["parameters"][parameter.name] = parameter.value;
  json["parameter_ranges"] = parameter_ranges(plan);
  json["receptive_field"] = plan.forgets ? Json(plan.receptive_field) : Json(nullptr);
  json["macs_per_pulse"] = plan.macs_per_pulse();
  json["stream_bytes"] = plan.stream_bytes;
  json["scratch_bytes"] = plan.scratch_bytes;
  json["weight_bytes"] = plan.weight_bytes();
  return json;
}

Json to_json(const AttentionSurvey& layer, const Survey& survey) {
  return {{"heads", layer.heads},
          {"key_heads", layer.key_heads},
          {"before", layer.band.before},
          {"after", layer.band.after},
          {"chunk", layer.band.chunk},
          {"lookahead", layer.lookahead()},
          {"cache_frames", layer.band.keys()},
          {"cache_bytes", survey.nodes[layer.cache].stream_bytes}};
}

}  // namespace

Json parameter_ranges(const Plan& plan) {
  Json ranges = Json::object();
  for (const GraphParameter& parameter : plan.parameters) {
    if (std::isfinite(parameter.min)) ranges[parameter.name]["min"] = parameter.min;
    if (std::isfinite(parameter.max)) ranges[parameter.name]["max"] = parameter.max;
    if (!parameter.unit.empty()) ranges[parameter.name]["unit"] = parameter.unit;
  }
  return ranges;
}

Json to_json(const Survey& survey) {
  Json json = survey.plan ? to_json(*survey.plan) : Json::object();
  json["obstacle"] = survey.obstacle.empty() ? Json(nullptr) : Json(survey.obstacle);
  json["nodes"] = Json::array();
  for (const NodeSurvey& node : survey.nodes) {
    std::vector<std::string> inputs;
    for (const Index input : node.inputs) inputs.push_back(survey.nodes[input].name);
    json["nodes"].push_back({{"name", node.name},
                             {"op", node.op},
                             {"written_op", node.written_op.empty() ? Json(nullptr) : Json(node.written_op)},
                             {"inputs", inputs},
                             {"outputs", Json::array()},
                             {"shape", node.shape},
                             {"rate", or_null(node.rate)},
                             {"ratio", {node.ratio.up, node.ratio.down}},
                             {"lookahead", or_null(node.lookahead)},
                             {"stream_bytes", node.stream_bytes},
                             {"macs_per_frame", node.macs_per_frame}});
    if (node.attention) json["nodes"].back()["attention"] = to_json(*node.attention, survey);
  }
  for (const auto& [name, node] : survey.outputs) json["nodes"][node]["outputs"].push_back(name);
  return json;
}

}  // namespace pl
