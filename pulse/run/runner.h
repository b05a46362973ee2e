#pragma once

#include "pulse/plan/program.h"
#include "pulse/run/stream.h"

// Runs a program on raw memory. Streams and batches own such memory; a step that holds a plan of its own
// keeps it within its state and work area.

namespace pl {

/// One stream's arguments to `push`, and its result.
struct Lane {
  std::byte* state = nullptr;
  std::span<InputChunk> inputs;
  std::span<OutputChunk> outputs;
  StreamStatus status = StreamStatus::Open;
  /// As in BatchItem.
  Index flush_pulses = INT64_MAX;
};

/// The memory that `push` needs for up to `lanes` streams at once.
Index workspace_bytes(const Program& program, Index lanes);

/// Makes `state` the start of a signal. It holds pointers into itself, so it cannot be copied.
void reset_state(const Program& program, std::byte* state) noexcept;

/// Does `Stream::push` for each lane. If there are `stage_seconds`, each stage's time is added to its entry.
void push(const Program& program, std::span<Lane> lanes, std::byte* workspace,
          std::span<double> stage_seconds = {}) noexcept;

}  // namespace pl
