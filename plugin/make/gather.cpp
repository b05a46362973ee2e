#include "plugin/make/gather.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/audio/wav_header.h"
#include "config/graph_file.h"
#include "config/tensors/tensor_file.h"
#include "plugin/effect.h"
#include "pulse/plan/timing.h"

namespace pl::plugin {
namespace {

namespace fs = std::filesystem;

// A model that states no rate is taken to run at the host's. These two tell when that makes no sense: 257
// bins of a spectrum are no channels, and a vocoder's 256 samples for each frame would come at 12 MHz.
constexpr Index kMostChannels = 64;
constexpr double kHighestRate = 2e6;

/// Why the node is not sound, or nothing if it is.
std::optional<std::string> unlike_sound(const Graph& graph, const Timing& timing, NodeId node) {
  const FrameType& type = graph[node].type;
  const std::optional<double> rate = timing.rate(node);
  if (gives_events(graph[node])) return "is events";
  if (!rate) return "comes only once";
  if (without_unit_axes(type.shape).size() > 1 || type.size() > kMostChannels)
    return fmt::format("has frames of {}", to_string(type.shape));
  if (!is_sound(graph, timing, node) || *rate > kHighestRate) return fmt::format("is at {:.7g} Hz", *rate);
  return std::nullopt;
}

Error not_sound(std::string_view cause) {
  return {cause,
          fmt::format("a plug-in takes and gives up to {} channels at {} Hz or more, so put a model of "
                      "spectra between 'stft' and 'istft', and use 'run' or 'live' for measurements",
                      kMostChannels, kLowestSoundRate)};
}

/// The names of the outputs that are sound. If they were `chosen`, all must be.
std::vector<std::string> sound_outputs(const Graph& graph, bool chosen) {
  const Timing timing(graph);
  std::vector<std::string> names;
  std::string first_fault;
  for (const GraphOutput& output : graph.outputs()) {
    const std::optional<std::string> fault = unlike_sound(graph, timing, output.node);
    if (!fault) names.push_back(output.name);
    if (fault && first_fault.empty()) first_fault = fmt::format("output '{}' {}", output.name, *fault);
  }
  if (names.empty()) throw not_sound("it gives no sound: " + first_fault);
  if (chosen && !first_fault.empty()) throw not_sound(first_fault + ", which is not sound");
  return names;
}

/// A side chain may be slower than sound, as an envelope is.
void check_inputs(const Graph& graph) {
  const Timing timing(graph);
  for (const GraphInput& input : graph.inputs()) {
    const bool is_first = input.node == graph.inputs().front().node;
    if (!is_first && graph[input.node].type.size() <= kMostChannels) continue;
    if (const std::optional<std::string> fault = unlike_sound(graph, timing, input.node))
      throw not_sound(fmt::format("input '{}' {}, which is not sound", input.name, *fault));
  }
}

/// The same samples, for a library that has no codecs.
std::string as_plain_wav(const fs::path& path, Files& files) {
  const TensorFile audio = read_tensor_file(path.string(), {}, files);
  const Tensor& samples = audio.tensor;
  const WavLayout layout{.sample = ElementType::of(samples.dtype()),
                         .channels = samples.shape()[1],
                         .rate = std::llround(audio.rate.value_or(0))};
  return format_wav_header(layout, samples.shape()[0])
      .append(reinterpret_cast<const char*>(samples.bytes()), samples.size() * layout.sample.bytes);
}

/// The paths by which a bundle's load may ask for its files, and where each was read.
struct Spellings {
  fs::path pipeline;
  std::map<fs::path, fs::path> sources;
};

/// A bundle loads its pipeline by the bare name, so that it tells nobody of the maker's folders. What was
/// read as "rig/../irs/cab.wav" is then asked for as "../irs/cab.wav", unless a flag or an absolute path
/// named it. Only a load can tell which, so each file is offered under both. If two files would then share a
/// spelling, all stay as they were read.
Spellings spell_paths(const fs::path& pipeline, const std::vector<fs::path>& paths) {
  Spellings as_read{pipeline};
  for (const fs::path& path : paths) as_read.sources[path] = path;
  Spellings both{pipeline.filename(), as_read.sources};
  const std::string folder = (pipeline.parent_path() / "").string();
  for (const fs::path& path : paths) {
    if (!path.string().starts_with(folder)) continue;
    if (both.sources.emplace(path.string().substr(folder.size()), path).first->second != path) return as_read;
  }
  return both;
}

}  // namespace

Gathered gather_pipeline(const fs::path& path, const LoadOptions& options,
                         const std::vector<std::string>& limits) {
  Gathered gathered{.bundle = {.options = options, .limits = limits}};
  Bundle& bundle = gathered.bundle;

  LoadOptions from_disk = options;
  from_disk.rates.emplace("", kUsualRate);
  from_disk.resample = false;
  Files files(from_disk);
  {
    const LimitScope scope(options.limits);
    Graph graph;
    read_graph(path, from_disk, files, graph);
    const std::vector<std::string> sound = sound_outputs(graph, /*chosen=*/!options.outputs.empty());
    check_inputs(graph);
    if (options.outputs.empty()) {
      bundle.options.outputs = {sound.front()};
      gathered.unplayed.assign(sound.begin() + 1, sound.end());
    }
  }

  const auto [pipeline, sources] = spell_paths(path, files.paths());
  bundle.pipeline = pipeline.string();
  LoadOptions from_memory = bundle.load_options();
  for (const auto& [spelling, source] : sources) from_memory.files[spelling] = files.read(source);
  std::vector<fs::path> needed;
  read_sound_graph(bundle.pipeline, from_memory, kUsualRate, needed);
  for (const fs::path& spelling : needed) {
    const fs::path& source = sources.at(spelling);
    bundle.files[spelling.string()] =
        files.is_audio(source) ? as_plain_wav(source, files) : std::string(files.read(source));
  }
  return gathered;
}

}  // namespace pl::plugin
