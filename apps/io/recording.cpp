#include "apps/io/recording.h"

#include "apps/io/json_output.h"
#include "config/model_settings.h"
#include "engine/error.h"

namespace pl {
namespace {

constexpr int kVersion = 1;

}  // namespace

std::string format_manifest(const RecordingManifest& manifest) {
  Json json = {{"version", kVersion},       {"pipeline", manifest.pipeline},
               {"copies", manifest.copies}, {"pulse", manifest.pulse},
               {"rates", manifest.rates},   {"resample", manifest.resample},
               {"inputs", manifest.inputs}, {"first_frame", manifest.first_frame}};
  for (const auto& [attribute, text] : manifest.model) json[attribute] = Json::parse(text);
  if (!manifest.held_edges.empty()) json["held_edges"] = manifest.held_edges;
  if (manifest.resample) json["holds_sensor_edges"] = manifest.holds_sensor_edges;
  if (manifest.quantize != Quantize::None) json["quantize"] = to_string(manifest.quantize);
  return dump_json(json, 2) + "\n";
}

RecordingManifest parse_manifest(std::string_view text) try {
  const Json json = Json::parse(text);
  if (json.at("version") != kVersion) throw Error("it is of a newer version", "update pulseline");
  RecordingManifest manifest;
  for (const ModelFlag& flag : model_flags()) {
    const std::string attribute(flag.attribute);
    if (!json.value(attribute, Json()).is_null()) manifest.model[attribute] = json.at(attribute).dump();
  }
  json.at("pipeline").get_to(manifest.pipeline);
  json.at("copies").get_to(manifest.copies);
  json.at("pulse").get_to(manifest.pulse);
  if (json.contains("quantize")) manifest.quantize = parse_quantize(json.at("quantize").get<std::string>());
  json.at("rates").get_to(manifest.rates);
  json.at("resample").get_to(manifest.resample);
  manifest.held_edges = json.value("held_edges", std::set<std::string>{});
  manifest.holds_sensor_edges = json.value("holds_sensor_edges", false);
  json.at("inputs").get_to(manifest.inputs);
  json.at("first_frame").get_to(manifest.first_frame);
  return manifest;
} catch (const Json::exception& fault) {
  throw Error(fmt::format("it is damaged ({})", fault.what()),
              "give the pipeline and the recorded input yourself");
}

}  // namespace pl
