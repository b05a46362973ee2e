#include "plugin/bundle.h"

#include <fmt/format.h>

#include "config/file_contents.h"
#include "config/json/json_values.h"
#include "config/model_settings.h"
#include "engine/digest.h"
#include "plugin/names.h"

namespace pl::plugin {
namespace {

namespace fs = std::filesystem;

constexpr int kVersion = 1;
constexpr std::string_view kChanged = "the file is damaged, or was edited";

Error damaged(std::string_view file, std::string_view cause) {
  return {file, cause, "make the bundle again with 'pulseline plugin'"};
}

std::string checksum(std::string_view bytes) {
  Digest digest;
  digest.add_bytes(bytes);
  return fmt::format("{:016x}", digest.value());
}

Json to_json(const LoadOptions& options) {
  Json json = {{"outputs", options.outputs}, {"rates", options.rates}};
  if (options.quantize != Quantize::None) json["quantize"] = to_string(options.quantize);
  if (options.pulse) json["pulse"] = *options.pulse;
  json["model"] = parse_json(format_settings(options.model));
  return json;
}

LoadOptions options_of(const Json& json) {
  LoadOptions options;
  json.at("outputs").get_to(options.outputs);
  json.at("rates").get_to(options.rates);
  if (json.contains("quantize")) options.quantize = parse_quantize(as_text(json["quantize"]));
  if (json.contains("pulse")) options.pulse = as_integer(json["pulse"]);
  options.model = parse_settings(json.at("model").dump());
  return options;
}

Limits limits_of(const std::vector<std::string>& settings) {
  Limits limits;
  for (const std::string& setting : settings) limits.set(setting);
  return limits;
}

std::string read_member(const fs::path& folder, std::string_view file, const Limits& limits) {
  if (!fs::is_regular_file(folder / file)) throw damaged(file, "the file is missing");
  return at_place(file, [&] { return read_file(folder / file, limits); });
}

/// An index that matches its own checksum is as `pack_bundle` wrote it.
Json read_index(const fs::path& folder) {
  const std::string text = read_member(folder, kIndexFile, {});
  Json index;
  try {
    const LimitScope limits{Limits()};
    index = as_object(parse_json(text));
  } catch (const Error&) {
    throw damaged(kIndexFile, kChanged);
  }
  const Json stated = index["checksum"];
  index.erase("checksum");
  if (stated != checksum(index.dump())) throw damaged(kIndexFile, kChanged);
  if (index["version"] != kVersion) throw damaged(kIndexFile, "it is of another version than the library");
  return index;
}

}  // namespace

LoadOptions Bundle::load_options() const {
  LoadOptions all = options;
  all.limits = limits_of(limits);
  all.root = "";
  for (const auto& [path, bytes] : files) all.files[path] = bytes;
  return all;
}

FolderContents pack_bundle(Bundle bundle) try {
  FolderContents contents;
  Json index = {{"version", kVersion},
                {"uri", bundle.uri},
                {"pipeline", bundle.pipeline},
                {"options", to_json(bundle.options)},
                {"limits", bundle.limits},
                {"copies", bundle.copies},
                {"inputs", bundle.ports.inputs},
                {"outputs", bundle.ports.outputs},
                {"controls", bundle.ports.controls}};
  // Copies are numbered, since two folders may each hold a "weights.npy".
  for (auto& [path, bytes] : bundle.files) {
    const std::string copy = fmt::format("files/{}-{}", contents.size() + 1,
                                         portable_file_name(fs::path(path).filename().string()));
    index["files"][path] = copy;
    contents[copy] = std::move(bytes);
  }
  contents.emplace(kDescriptionFile, std::move(bundle.description));
  if (!bundle.microphone.empty()) contents.emplace(kPipewireFile, std::move(bundle.microphone));
  for (const auto& [file, bytes] : contents) index["checksums"][file] = checksum(bytes);
  index["checksum"] = checksum(index.dump());
  contents.emplace(kIndexFile, index.dump(2) + "\n");
  return contents;
} catch (const Json::type_error&) {
  throw Error("the name of a file or of an output is not UTF-8", "rename it");
}

Bundle read_bundle(const fs::path& folder) {
  const Json index = read_index(folder);
  Bundle bundle{.uri = as_text(index.at("uri")),
                .pipeline = as_text(index.at("pipeline")),
                .options = options_of(index.at("options")),
                .limits = read_each(index.at("limits"), as_text),
                .copies = as_integer(index.at("copies"), 1),
                .ports = {as_integer(index.at("inputs")), as_integer(index.at("outputs")),
                          as_integer(index.at("controls"))}};
  const Limits limits = limits_of(bundle.limits);
  const auto read_checked = [&](const std::string& file) {
    std::string bytes = read_member(folder, file, limits);
    if (index.at("checksums").at(file) != checksum(bytes)) throw damaged(file, kChanged);
    return bytes;
  };
  bundle.description = read_checked(std::string(kDescriptionFile));
  for (const auto& copy : index.at("files").items())
    bundle.files[copy.key()] = read_checked(as_text(copy.value()));
  return bundle;
}

std::string read_bundle_uri(const fs::path& folder) { return as_text(read_index(folder).at("uri")); }

std::vector<std::string> list_packed_files(const fs::path& folder) {
  const Json index = read_index(folder);
  std::vector<std::string> files;
  for (const Json& copy : index.at("files")) files.push_back(as_text(copy));
  return files;
}

bool was_packed(const fs::path& folder, std::string_view file, std::string_view bytes) {
  const Json index = read_index(folder);
  return index.at("checksums").value(std::string(file), "") == checksum(bytes);
}

}  // namespace pl::plugin
