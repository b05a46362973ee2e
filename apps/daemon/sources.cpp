#include "apps/daemon/sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/daemon/embedded_files.h"
#include "apps/daemon/http/request_target.h"
#include "apps/daemon/log.h"
#include "config/model_settings.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

/// For inputs whose rate neither their file nor a flag gives. With --resample it would hold for the others
/// too.
void assume_rate(LoadOptions& options, double rate) {
  if (!options.resample) options.rates.emplace("", rate);
}

LoadOptions options_for(const fs::path& path, const ServeOptions& serving) {
  constexpr Index kUsualCardRate = 48000;
  LoadOptions options = serving.loading;
  // Other pipelines may be served beside a bare model, whose flags are not for them.
  options.model = settings_for(path, options.model);
  // The card may not be plugged in yet. If its rate turns out to be another, the pipeline is planned again.
  const auto is_this = [&](const std::string& word) {
    return captured_pipeline(word) == path.stem().string();
  };
  if (std::any_of(serving.captures.begin(), serving.captures.end(), is_this))
    assume_rate(options, static_cast<double>(serving.card.rate.value_or(kUsualCardRate)));
  return options;
}

/// An ONNX file begins with the tag of its version. The others are JSON, with different keys.
std::string extension_for(std::string_view bytes) {
  if (bytes.starts_with('\x08')) return ".onnx";
  const auto has = [&](std::string_view key) { return bytes.find(key) != std::string_view::npos; };
  return has(R"("architecture")") && !has(R"("nodes")") ? ".nam" : ".json";
}

/// The keys of a PUT are the flags of `pulseline serve`, and override them.
void apply_query(const RequestTarget& put, const fs::path& models, LoadOptions& options) {
  constexpr Frames kMostFrames = Frames{1} << 30;
  if (const auto pulse = put.number("pulse", 1, kMostFrames)) options.pulse = pulse;
  if (const std::string name = put.text("quantize"); !name.empty()) options.quantize = parse_quantize(name);
  if (const auto rate = put.rate()) options.rates = {{"", *rate}};
  for (const ModelFlag& flag : model_flags()) {
    const std::string key(flag.key);
    const std::vector<std::string> words = put.values(key);
    if (!words.empty()) options.model.erase(std::string(flag.attribute));
    for (const std::string& word : words)
      at_place(key, [&] { add_flag_value(options.model, flag, word, models); });
  }
}

}  // namespace

std::map<std::string, PipelineSource> sources_from_files(const ServeOptions& options) {
  std::map<std::string, PipelineSource> sources;
  for (const std::string& word : options.pipelines) {
    const fs::path path = word;
    if (sources.try_emplace(path.stem(), PipelineSource{path, options_for(path, options)}).second) continue;
    throw Error(word, fmt::format("another pipeline is also called '{}'", path.stem().string()),
                "rename one of the files");
  }
  return sources;
}

PipelineSource source_from_text(const std::string& name, std::string text, const ServeOptions& options) {
  const fs::path path = fs::path(options.models) / (name + extension_for(text));
  PipelineSource source{path, options_for(path, options)};
  source.options.root = options.models;
  source.files[path].bytes = std::move(text);
  return source;
}

PipelineSource source_from_upload(Upload upload, const ServeOptions& options) {
  PipelineSource source = source_from_text(upload.name, std::move(upload.body), options);
  apply_query(RequestTarget(upload.target), options.models, source.options);
  source.pulse_work_millions = options.pulse_work_millions;
  source.put_target = std::move(upload.target);
  return source;
}

std::vector<Served> load_examples(const ServeOptions& options) {
  constexpr double kSpeechRate = 16000;
  std::vector<Served> examples;
  std::vector<std::string> left_out;
  for (const auto& [embedded, text] : embedded_files()) {
    const fs::path path = embedded;
    if (path.parent_path() != "examples") continue;
    PipelineSource source = source_from_text(path.stem(), std::string(text), options);
    // One example may hold another.
    for (const auto& [other, bytes] : embedded_files()) {
      const fs::path name = fs::path(other).lexically_relative("examples");
      if (text.find(fmt::format("\"{}\"", name.string())) != std::string_view::npos)
        source.files[source.path.parent_path() / name].bytes = bytes;
    }
    assume_rate(source.options, kSpeechRate);
    try {
      examples.push_back(load_served(path.stem(), std::move(source)));
    } catch (const Error& error) {
      log_debug(error.what());
      left_out.push_back(path.stem());
    }
  }
  if (!left_out.empty()) {
    log_info(fmt::format(
        "not serving {}, whose models are missing; put them in DIR/models/, and give --models DIR",
        quoted_list(left_out)));
  }
  return examples;
}

}  // namespace pl
