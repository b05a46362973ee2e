#pragma once

#include <cstring>

#include "pulse/plan/step.h"

namespace pl {

/// Copies its input's frames to a line of their own.
class CopyStep : public Step {
 public:
  explicit CopyStep(Index frame_bytes) : frame_bytes_(frame_bytes) {}

  void run(const Call& call) const noexcept override {
    std::memcpy(call.output, call.in<std::byte>(0, call.first), call.count * frame_bytes_);
  }

 private:
  Index frame_bytes_;
};

}  // namespace pl
