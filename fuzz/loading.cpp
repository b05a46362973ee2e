// The targets for pipelines, models, weights and saved state.

#include <algorithm>
#include <cstring>

#include "api/pipeline.h"
#include "api/survey.h"
#include "config/file_contents.h"
#include "engine/digest.h"
#include "fuzz/targets.h"
#include "pulse/run/state_file.h"
#include "pulse/run/stream.h"

namespace pl::fuzz {
namespace {

constexpr std::string_view kStateful = "tests/pulse/state/samples/every-kind-of-state.json";

/// A few files for pipelines to name, none from disk, and limits so low that every input is quick.
const LoadOptions& confined_options() {
  static std::map<std::filesystem::path, std::string> held;
  static const LoadOptions options = [] {
    LoadOptions made{.root = ""};
    made.limits.set("nodes=2K,tensor_size=1M,stream_memory=2M,pulse_frames=8K,load_memory=32M,load_work=2M");
    for (const std::filesystem::path path :
         {"tests/pulse/state/samples/recurrent.onnx", "tests/pulse/state/samples/stepped.onnx",
          "fuzz/inputs/npy/w.npy", "fuzz/inputs/safetensors/w.safetensors", "fuzz/inputs/nam/linear.nam"}) {
      made.files[path.filename()] = held[path] = read_file(path);
    }
    return made;
  }();
  return options;
}

/// Pushes a few pulses, or with `last` flushes some.
void drive(Stream& stream, bool last) {
  constexpr int kPulses = 3;
  const Plan& plan = stream.plan();
  std::vector<Tensor> buffers;
  std::vector<InputChunk> inputs;
  std::vector<OutputChunk> outputs;
  const auto buffer_for = [&](const Port& port) -> Tensor& {
    return buffers.emplace_back(concatenated({port.most_frames}, port.type.shape), port.type.dtype);
  };
  for (const Port& port : plan.inputs) {
    Tensor& signal = buffer_for(port);
    for (Index i = 0; i < signal.size(); ++i) signal.set(i, static_cast<double>(i * 7 % 13) / 4 - 1);
    inputs.push_back({signal.bytes(), port.most_frames});
  }
  for (const Port& port : plan.outputs) outputs.push_back({buffer_for(port).bytes(), port.most_frames});
  for (int pulse = 0; pulse < kPulses; ++pulse) last ? stream.flush(outputs) : stream.push(inputs, outputs);
}

/// A stream must take back what it saved, so an Error here is a finding. One that a fault has stopped, such
/// as an index out of range, has nothing to save.
void exercise(const Pipeline& pipeline) {
  constexpr double kMostMacs = 2e6;
  if (pipeline.plan->macs_per_pulse() > kMostMacs) return;
  survey_pipeline(pipeline);
  Stream stream(pipeline.plan);
  stream.state().set(0, 2, 5);
  drive(stream, false);
  if (!stream.state().incidents().fault) stream.state().restore(stream.state().save());
  drive(stream, true);
}

bool load(const std::filesystem::path& path, const LoadOptions& options) {
  Pipeline pipeline;
  try {
    pipeline = load_pipeline(path, options);
  } catch (const Error&) {
    return false;
  }
  exercise(pipeline);
  return true;
}

LoadOptions with_file(const std::filesystem::path& path, std::string_view bytes) {
  LoadOptions options = confined_options();
  options.files[path] = bytes;
  return options;
}

/// As a factor for each frame, which any shape suits.
bool load_weights(const std::string& file, const std::string& key, std::string_view bytes) {
  const std::string text =
      R"({"pulse": 2, "inputs": {"x": {"channels": 1}}, "nodes": [{"op": "mul", "value": ")" + file + key +
      "\"}]}";
  LoadOptions options = with_file(file, bytes);
  options.files["fuzzed.json"] = text;
  return load("fuzzed.json", options);
}

/// No mutation would get past the checksum, so it and the length are put right.
std::string resealed(std::string_view bytes) {
  constexpr std::size_t kBodyStart = 24;
  std::string file(bytes);
  if (file.size() < kBodyStart + 8) return file;
  const std::uint64_t length = file.size() - kBodyStart - 8;
  Digest digest;
  digest.add_bytes(bytes.substr(kBodyStart, length));
  const std::uint64_t checksum = digest.value();
  std::memcpy(&file[kBodyStart - 8], &length, 8);
  std::memcpy(&file[kBodyStart + length], &checksum, 8);
  return file;
}

}  // namespace

bool load_json(std::string_view bytes) { return load("fuzzed.json", with_file("fuzzed.json", bytes)); }

bool load_onnx(std::string_view bytes) {
  LoadOptions options = with_file("fuzzed.onnx", bytes);
  options.pulse = 5;
  if (load("fuzzed.onnx", options)) return true;
  options.model = {{"window", "8"}, {"hop", "4"}};
  return load("fuzzed.onnx", options);
}

bool load_nam(std::string_view bytes) {
  LoadOptions options = with_file("fuzzed.nam", bytes);
  options.pulse = 5;
  return load("fuzzed.nam", options);
}

bool load_npy(std::string_view bytes) { return load_weights("fuzzed.npy", "", bytes); }

bool load_safetensors(std::string_view bytes) {
  return load_weights("fuzzed.safetensors", "#w", bytes) || load_weights("fuzzed.safetensors", "", bytes);
}

bool load_state(std::string_view bytes) {
  static const std::shared_ptr<const Plan> plan = load_pipeline(kStateful, {.pulse = 16}).plan;
  Stream stream(plan);
  const auto restores = [&](std::string_view file) {
    try {
      stream.state().restore(decode_state(file));
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (!restores(bytes) && !restores(resealed(bytes))) return false;
  drive(stream, false);
  stream.state().save();
  drive(stream, true);
  return true;
}

}  // namespace pl::fuzz
