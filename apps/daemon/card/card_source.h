#pragma once

#include "apps/daemon/card/capture.h"

namespace pl {

/// One sound card, and the streams that --capture asks it to feed.
class CardSource {
 public:
  /// The pipelines must be in the hub's catalogue. Throws an Error if the flags do not fit them or the
  /// device.
  CardSource(EventLoop& loop, Hub& hub, const ServeOptions& options, const OnCaptured& on_open);

 private:
  void report(const std::string& fault);

  Hub& hub_;
  std::vector<std::shared_ptr<Capture>> captures_;
  std::optional<Microphone> microphone_;
};

}  // namespace pl
