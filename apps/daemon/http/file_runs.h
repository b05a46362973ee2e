#pragma once

#include <atomic>

#include "apps/daemon/core/hub.h"
#include "apps/daemon/http/call.h"

namespace pl {

/// `pulseline run` for a request's body. The body and the result pass through temporary files: most clients
/// read nothing until they have sent everything, and most formats need to seek.
class FileRuns {
 public:
  FileRuns(EventLoop& loop, const ServeOptions& options)
      : options_(options), sweeper_(std::make_shared<TaskQueue>(loop)), runners_(loop, options.threads + 1) {}
  ~FileRuns() { is_shutting_down_ = true; }

  void start(const HttpCall& call, const ServedPtr& served);
  /// Answers with the body's signal as a .npy, and runs nothing.
  void read(const HttpCall& call, const ServedPtr& served);

 private:
  const ServeOptions& options_;
  /// Each run holds a copy, and so they are counted.
  std::shared_ptr<void> ticket_ = std::make_shared<char>();
  std::atomic<bool> is_shutting_down_ = false;
  /// Deletes the files, which for long ones takes a while. Connections may hold it past the end of this
  /// object.
  std::shared_ptr<TaskQueue> sweeper_;
  TaskQueue runners_;
};

}  // namespace pl
