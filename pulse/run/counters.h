#pragma once

#include <utility>

#include "pulse/plan/program.h"
#include "pulse/run/stream.h"

namespace pl {

/// The counters at the start of a stream's memory.
struct Counters {
  static constexpr Frames kNotEnded = -1;

  struct Header {
    Frames tick;
    std::int64_t non_finite;
    StreamStatus status;
    /// The scratch memory at which the views of scratch lines now point.
    std::byte* scratch;
    Report report;
    Incidents incidents;
    /// The tick at which the frame of the fault fell due.
    Frames fault_tick;
  };

  Counters() = default;
  Counters(const Program& program, std::byte* state)
      : header(reinterpret_cast<Header*>(state)),
        views(reinterpret_cast<LineView*>(header + 1)),
        advances(reinterpret_cast<Advance*>(views + program.lines.size())),
        counts(reinterpret_cast<Count*>(advances + program.clocks.size())),
        lengths(reinterpret_cast<Frames*>(counts + program.clocks.size())),
        ends(lengths + program.clocks.size()),
        parameters(reinterpret_cast<Ramp*>(ends + program.inputs)) {}

  static Index bytes(const Program& program) {
    const std::size_t bytes = sizeof(Header) + program.lines.size() * sizeof(LineView) +
                              program.clocks.size() * (sizeof(Advance) + sizeof(Count) + sizeof(Frames)) +
                              program.inputs * sizeof(Frames) + program.parameters * sizeof(Ramp);
    return round_up(static_cast<Index>(bytes), kAlignment);
  }

  void lend_scratch(const Program& program, std::byte* scratch) const {
    if (std::exchange(header->scratch, scratch) == scratch) return;
    for (std::size_t i = 0; i < program.lines.size(); ++i) {
      if (program.lines[i].kind == Line::Kind::Scratch) views[i].base = scratch + program.lines[i].offset;
    }
  }

  /// Moves a clock on to its new count, of which `total` frames exist.
  void advance(std::size_t clock, Frames total) const {
    Advance& frames = advances[clock];
    const Frames first = frames.first + frames.due;
    frames = {first, counts[clock].due - first, total - frames.total, total};
  }

  /// The part of a call that is the same for every stage.
  Call make_call(std::byte* work) const {
    return {.work = work,
            .lines = views,
            .advances = advances,
            .parameters = parameters,
            .report = &header->report};
  }

  /// Completes a stage's call. False if the stage has no frames to compute.
  [[gnu::always_inline]] bool open(const Program& program, const Stage& stage, Call& call) const {
    return open(program.lines[stage.line], views[stage.line], advances[stage.clock], stage, call);
  }
  [[gnu::always_inline]] bool open(const Line& line, LineView& view, const Advance frames, const Stage& stage,
                                   Call& call) const {
    call.first = frames.first;
    call.count = frames.count;
    call.output = line.open(view, frames);
    call.state = reinterpret_cast<std::byte*>(header) + stage.state_offset;
    call.operands = stage.operands.data();
    return frames.count > 0;
  }

  void close(const Program& program, const Stage& stage) const {
    program.lines[stage.line].close(views[stage.line], advances[stage.clock]);
  }

  Header* header;
  LineView* views;
  Advance* advances;
  Count* counts;
  /// Each clock's length, once an input has ended.
  Frames* lengths;
  /// Each input's length, or kNotEnded.
  Frames* ends;
  Ramp* parameters;
};

}  // namespace pl
