#pragma once

#include "apps/daemon/core/message.h"

namespace pl {

/// Whether a stream's checkpoint is up to date, and how far the next one has got.
class CheckpointStatus {
 public:
  enum class Stage { Idle, Wanted, Writing, Failed };

  Stage stage() const { return stage_; }
  bool is_up_to_date() const { return version_ == saved_version_; }
  /// When the last one was begun, if a new one is needed and none is on its way.
  std::optional<Moment> stale_since() const {
    const bool is_free = stage_ == Stage::Idle || stage_ == Stage::Failed;
    return is_free && !is_up_to_date() ? std::optional(last_write_) : std::nullopt;
  }

  /// Something that a checkpoint holds has changed.
  void invalidate() { ++version_; }
  void request() { stage_ = Stage::Wanted; }
  void begin_write() {
    stage_ = Stage::Writing;
    writing_version_ = version_;
    last_write_ = now();
  }
  void end_write(bool has_succeeded) {
    stage_ = has_succeeded ? Stage::Idle : Stage::Failed;
    if (has_succeeded) saved_version_ = writing_version_;
  }

 private:
  Stage stage_ = Stage::Idle;
  Index version_ = 0;
  Index writing_version_ = 0;
  Index saved_version_ = 0;
  Moment last_write_ = now();
};

}  // namespace pl
