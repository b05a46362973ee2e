#include "apps/daemon/core/disk/recorder.h"

#include <fcntl.h>
#include <fmt/chrono.h>

#include <algorithm>

#include "api/os/atomic_file.h"
#include "apps/daemon/serve_options.h"
#include "apps/io/recording.h"
#include "apps/net/url.h"
#include "pulse/run/state_file.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

constexpr Index kMostWaitingBytes = 64 * kMebibyte;

/// A file that grows by whole pieces: one that does not fit is taken back.
class GrowingFile {
 public:
  explicit GrowingFile(const fs::path& path)
      : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (!descriptor_) throw std::system_error(errno, std::generic_category());
  }

  void append(std::string_view bytes) {
    if (!descriptor_.write_all(bytes)) {
      const int fault = errno;
      std::ignore = ftruncate(descriptor_.get(), size_);
      throw std::system_error(fault, std::generic_category());
    }
    size_ += std::ssize(bytes);
  }

 private:
  Descriptor descriptor_;
  Index size_ = 0;
};

/// The copies lie beside the recordings, which share them.
RecordingManifest keep_pipeline(const Served& served, const fs::path& folder) {
  const PipelineSource& source = *served.source;
  const LoadOptions& options = source.options;
  RecordingManifest manifest{.pipeline = source.path,
                             .pulse = served.plan->pulse,
                             .quantize = served.plan->quantize,
                             .resample = options.resample || served.resampling,
                             .model = options.model};
  if (served.resampling && served.resampling->holds_edges)
    manifest.held_edges = {served.plan->inputs.front().name};
  for (const Port& port : served.plan->inputs) {
    if (port.rate) manifest.rates[port.name] = *port.rate;
  }
  fs::create_directories(folder.parent_path() / "files");
  for (const auto& [path, file] : source.files) {
    const std::string copy = fmt::format("../files/{:016x}{}", file.digest, path.extension().string());
    if (!fs::exists(folder / copy)) replace_file(folder / copy, file.bytes);
    manifest.copies[path] = copy;
  }
  return manifest;
}

}  // namespace

struct StreamRecording {
  ServedPtr served;
  fs::path folder;
  /// The stream's numbers for the engine's frame 0, and for the first frame that is recorded.
  Frames origin = 0;
  Frames first_frame = 0;
  std::optional<SavedState> state;
  std::atomic<bool> has_stopped = false;
  /// The changes, and then each input.
  std::vector<GrowingFile> files;

  void create() {
    fs::create_directories(folder);
    RecordingManifest manifest = keep_pipeline(*served, folder);
    manifest.first_frame = first_frame;
    if (const auto start = std::exchange(state, std::nullopt))
      GrowingFile(folder / kRecordedState).append(encode_state(*start));
    files.emplace_back(folder / kRecordedChanges);
    for (const Port& port : served->plan->inputs) {
      const std::string number =
          manifest.inputs.empty() ? "" : fmt::format("-{}", manifest.inputs.size() + 1);
      files.emplace_back(folder / manifest.inputs.emplace_back(
                                      fmt::format("input{}.f{}le", number, 8 * size_of(port.type.dtype))));
    }
    GrowingFile(folder / kRecordingManifest).append(format_manifest(manifest));
  }
};

Recorder::Recorder(EventLoop& loop, fs::path folder, const MemoryBudget& memory, OnRefusal on_failure)
    : loop_(loop),
      folder_(std::move(folder)),
      on_failure_(std::move(on_failure)),
      queue_(memory.reserve(std::min(kMostWaitingBytes, memory.limit() / 8), "recording")),
      disk_(loop) {}

std::shared_ptr<StreamRecording> Recorder::begin(const ServedPtr& served, const std::string& label,
                                                 ReloadableStream& stream,
                                                 std::optional<SavedState> state) const {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const auto recording = std::make_shared<StreamRecording>();
  recording->served = served;
  recording->folder = folder_ / percent_encoded(served->name) /
                      fmt::format("{:%Y%m%dT%H%M%S}.{:06}Z-{}", fmt::gmtime(since_epoch / 1'000'000),
                                  since_epoch % 1'000'000, percent_encoded(label));
  recording->origin = stream.current().origin();
  recording->first_frame = stream.position();
  recording->state = std::move(state);
  return recording;
}

bool Recorder::write(const std::shared_ptr<StreamRecording>& recording, const std::vector<Message>& messages,
                     const std::vector<InputBlock>& blocks) {
  const std::vector<GraphParameter>& known = recording->served->plan->parameters;
  std::string changes;
  for (const Message& message : messages) {
    const auto* change = std::get_if<ParameterChange>(&message);
    if (change == nullptr ||
        std::none_of(known.begin(), known.end(), [&](const auto& one) { return one.name == change->name; }))
      continue;
    changes += fmt::format("{}={}@{}+{}\n", change->name, change->value, change->frame - recording->origin,
                           change->ramp);
  }
  Index bytes = std::ssize(changes);
  for (const InputBlock& block : blocks) bytes += block.bytes();
  if (bytes > 0 && waiting_bytes_ > queue_.bytes()) stop(*recording, "the disk cannot keep up");
  if (bytes == 0 || recording->has_stopped) return !recording->has_stopped;

  constexpr Index kBookkeepingBytes = 256;
  bytes += kBookkeepingBytes * (1 + std::ssize(blocks));
  waiting_bytes_ += bytes;
  disk_.post([this, recording, bytes, changes = std::move(changes), blocks] {
    waiting_bytes_ -= bytes;
    try {
      if (recording->has_stopped) return;
      if (recording->files.empty()) recording->create();
      // A change goes first, so that no frame is ever on disk without the changes that shaped it.
      recording->files.front().append(changes);
      for (const InputBlock& block : blocks) {
        for (std::size_t i = 0; i < block.inputs.size(); ++i)
          recording->files[i + 1].append(block.inputs[i].bytes());
      }
    } catch (const std::exception& fault) {
      stop(*recording, fault.what());
    }
  });
  return true;
}

void Recorder::stop(StreamRecording& recording, std::string_view cause) {
  if (recording.has_stopped.exchange(true)) return;
  const Refusal refusal(
      reasons::kRecording,
      fmt::format("{}: recording has stopped ({}), and the stream goes on", recording.folder.string(), cause),
      "free some space, or record to another disk");
  loop_.post([this, refusal] { on_failure_(refusal); });
}

}  // namespace pl
