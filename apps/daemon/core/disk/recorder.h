#pragma once

#include <atomic>

#include "apps/daemon/core/message.h"
#include "apps/daemon/core/pipelines/served.h"
#include "apps/daemon/core/work/task_queue.h"

namespace pl {

/// What one stream gave one plan, on its way to a folder. The folder appears with the first input.
struct StreamRecording;

/// Writes recordings on a thread of its own. Files are only appended to, so a crash leaves them readable.
class Recorder {
 public:
  /// `on_failure` is called on the event loop, once for each recording that has had to stop.
  Recorder(EventLoop& loop, std::filesystem::path folder, const MemoryBudget& memory, OnRefusal on_failure);

  /// `label` ends the folder's name. `state` is that of a stream that has a past.
  std::shared_ptr<StreamRecording> begin(const ServedPtr& served, const std::string& label,
                                         ReloadableStream& stream, std::optional<SavedState> state) const;
  /// False if the recording has stopped.
  bool write(const std::shared_ptr<StreamRecording>& recording, const std::vector<Message>& messages,
             const std::vector<InputBlock>& blocks);

 private:
  void stop(StreamRecording& recording, std::string_view cause);

  EventLoop& loop_;
  std::filesystem::path folder_;
  OnRefusal on_failure_;
  /// Set aside for input that waits for the disk.
  Reservation queue_;
  std::atomic<Index> waiting_bytes_ = 0;
  TaskQueue disk_;
};

}  // namespace pl
