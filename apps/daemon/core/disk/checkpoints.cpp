#include "apps/daemon/core/disk/checkpoints.h"

#include "api/os/atomic_file.h"
#include "apps/net/url.h"
#include "config/file_contents.h"
#include "engine/error.h"
#include "pulse/run/state_file.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

StreamStart open_checkpoint(const fs::path& path, const std::shared_ptr<const Plan>& plan) {
  if (!fs::exists(path)) return {ReloadableStream(plan)};
  const std::string bytes =
      at_place("the stream's checkpoint", [&] { return read_file(path, plan->limits); });
  try {
    const SavedState saved = decode_state(bytes);
    StreamStart start{ReloadableStream(plan, saved)};
    start.outbox.restore(saved, *plan);
    if (saved.records.contains(kMemoRecord)) start.memo = saved.records.at(kMemoRecord);
    if (saved.records.contains(kBookmarkRecord)) start.bookmark = saved.records.at(kBookmarkRecord);
    start.is_resumed = true;
    return start;
  } catch (const Error& error) {
    fs::rename(path, fs::path(path) += ".unused");
    StreamStart start{ReloadableStream(plan)};
    start.refusal.emplace(
        reasons::kCheckpoint,
        error.within("the checkpoint was set aside, and the stream starts at frame 0").what());
    return start;
  }
}

}  // namespace

fs::path Checkpoints::path_of(const std::string& pipeline, const std::string& key) const {
  return folder_ / percent_encoded(pipeline) / (percent_encoded(key) + ".state");
}

void Checkpoints::open(const std::string& pipeline, const std::string& key,
                       const std::shared_ptr<const Plan>& plan, const std::function<void(StreamStart)>& done,
                       const OnRefusal& refused) {
  disk_.run([path = path_of(pipeline, key), plan] { return open_checkpoint(path, plan); }, done, refused);
}

void Checkpoints::write(const std::string& pipeline, const std::string& key, SavedState saved, Task done,
                        OnRefusal refused) {
  disk_.run_tasks(
      [path = path_of(pipeline, key), saved = std::move(saved)] {
        fs::create_directories(path.parent_path());
        replace_file(path, encode_state(saved));
      },
      std::move(done), std::move(refused));
}

void Checkpoints::remove(const std::string& pipeline, const std::string& key) {
  disk_.post([path = path_of(pipeline, key)] {
    std::error_code ignored;
    fs::remove(path, ignored);
  });
}

}  // namespace pl
