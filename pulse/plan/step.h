#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "engine/fault.h"
#include "engine/op.h"
#include "pulse/plan/ramp.h"

namespace pl {

/// Where a value's recent frames lie during a pulse. From any frame that a step may read, the rest of what
/// it reads with the same tap in this pulse follows without a break.
struct LineView {
  std::byte* base;
  /// The number of the frame at `base`. Older ones wrap round to the end of the ring.
  Frames origin;
  Frames capacity;
  /// Zero for a constant, whose one frame stands at every instant.
  Index frame_bytes;

  std::byte* frame(Frames t) const {
    const Frames slot = t - origin;
    return base + (slot < 0 ? slot + capacity : slot) * frame_bytes;
  }
};

/// How a step reaches one input: its frame t is frame t + offset of a line.
struct Operand {
  int line;
  int clock;
  Frames offset;
};

/// What a pulse adds to the values that share a clock.
struct Advance {
  /// The frames that were due before this pulse, and those that fall due in it.
  Frames first;
  Frames due;
  /// How many of the new ones exist. Fewer than `due` only past the end of the signal.
  Frames count;
  /// All the frames that exist so far.
  Frames total;
};

/// What a step has to tell of one call, beside its frames. The runner takes it when the step returns.
struct Report {
  bool is_filed = false;
  /// That of the earliest frame which has one.
  Fault fault;
  Frames fault_frame = 0;
  /// A node of the step's own plan, if the fault was there.
  const std::string* inner_node = nullptr;
  std::int64_t restarts = 0;
  Frames first_restart = 0;
};

/// A step's work for one stream in one pulse: to write output frames [first, first + count). A step with
/// a whole-stream rule is given input frames there instead, and keeps its running result in `output`.
struct Call {
  Frames first;
  Frames count;
  std::byte* output;
  /// The step's own memory in the stream, and scratch memory for this call.
  std::byte* state;
  std::byte* work;
  const Operand* operands;
  const LineView* lines;
  const Advance* advances;
  const Ramp* parameters;
  Report* report;

  /// Frame `t` of an input. Padding is there to be read like any other frame.
  template <class T>
  const T* in(Index input, Frames t) const {
    const Operand& operand = operands[input];
    return reinterpret_cast<const T*>(lines[operand.line].frame(t + operand.offset));
  }
  template <class T>
  T* out() const {
    return reinterpret_cast<T*>(output);
  }
  /// Frames of the first input from this number on are padding.
  Frames input_end() const { return advances[operands[0].clock].total; }

  /// Stops the stream, since output frame `t` has no value. The step must still be safe to finish, and later
  /// steps read what it writes, but only the output that was due before frame `t` leaves the stream.
  void fail(Frames t, const Fault& fault, const std::string* inner_node = nullptr) const noexcept {
    if (report->fault && report->fault_frame <= t) return;
    report->is_filed = true;
    report->fault = fault;
    report->fault_frame = t;
    report->inner_node = inner_node;
  }
  /// Counts that frame `t` left recurrent state NaN or infinite, and that the step has started it again.
  void note_restart(Frames t) const noexcept {
    report->is_filed = true;
    if (report->restarts++ == 0) report->first_restart = t;
  }
};

/// An op's streaming form, made once for a plan and shared by its streams. The bits of an output frame
/// must not depend on which call computes it, or on the other streams in a batch.
class Step {
 public:
  virtual ~Step() = default;

  /// Never called with a count of zero. Must not allocate, lock or make a system call.
  virtual void run(const Call& call) const noexcept = 0;

  /// The same for several streams, which share one work area.
  virtual void run_batch(std::span<const Call> calls) const noexcept {
    for (const Call& call : calls) run(call);
  }
  /// Whether `run_batch` is faster than separate calls.
  virtual bool gains_from_batching() const { return false; }

  virtual Index state_bytes() const { return 0; }
  /// Prepares state, which has just been zeroed, for a new signal.
  virtual void reset(std::byte* /*state*/) const noexcept {}

  /// For a recurrent or whole-stream step: how much of the start of its state is saved. The layout of that
  /// part is in users' files, so it must not depend on the pulse or the CPU, and cannot change.
  virtual Index saved_bytes() const { return state_bytes(); }
  /// Whether bytes from a file are safe to use as that part.
  virtual bool accepts(const std::byte* /*saved*/) const { return true; }
  /// Any other step's state is rebuilt by replay, from this many frames before its window.
  virtual Frames replay_margin() const { return 0; }

  virtual Index work_bytes(Index /*streams*/) const { return 0; }
  /// The packed weights that the step holds for its matrix products, for reports.
  virtual Index weight_bytes() const { return 0; }

  /// Whether the step reads on from its first tap to its last, rather than asking for each tap's frames.
  virtual bool reads_whole_windows() const { return false; }
};

}  // namespace pl
