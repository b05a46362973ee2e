#pragma once

#include <filesystem>

#include "apps/daemon/core/outbox.h"
#include "apps/daemon/core/work/task_queue.h"

namespace pl {

/// The records of a checkpoint that hold `LiveStream::memo` and `LiveStream::bookmark`.
constexpr const char* kMemoRecord = "memo";
constexpr const char* kBookmarkRecord = "bookmark";

/// A stream as it starts: new, or from a checkpoint. If the pipeline was edited since, it needs a warm-up.
struct StreamStart {
  ReloadableStream stream;
  Outbox outbox{stream.collected()};
  SavedState::Record memo;
  SavedState::Record bookmark;
  bool is_resumed = false;
  /// Why a checkpoint could not be used.
  std::optional<Refusal> refusal;
};

/// The saved states of keyed streams, as FOLDER/PIPELINE/KEY.state. One thread does all that is asked in
/// order, so a read sees every write before it.
class Checkpoints {
 public:
  Checkpoints(EventLoop& loop, std::filesystem::path folder) : folder_(std::move(folder)), disk_(loop) {}

  /// A checkpoint that cannot be used is kept as KEY.state.unused, and the stream starts anew.
  void open(const std::string& pipeline, const std::string& key, const std::shared_ptr<const Plan>& plan,
            const std::function<void(StreamStart)>& done, const OnRefusal& refused);
  void write(const std::string& pipeline, const std::string& key, SavedState saved, Task done,
             OnRefusal refused);
  void remove(const std::string& pipeline, const std::string& key);
  /// Does `work` on the disk's thread after all that has been asked so far, and then `done` on the loop.
  void after_writes(Task work, Task done) {
    disk_.run_tasks(std::move(work), std::move(done), [](const Refusal&) {});
  }

  Index backlog() const { return disk_.unanswered(); }

 private:
  std::filesystem::path path_of(const std::string& pipeline, const std::string& key) const;

  std::filesystem::path folder_;
  TaskQueue disk_;
};

}  // namespace pl
