#include "pulse/run/runner.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "engine/finite.h"
#include "pulse/run/counters.h"

namespace pl {
namespace {

constexpr Frames kNotEnded = Counters::kNotEnded;

template <class T>
std::int64_t copy_finite(const std::byte* from, std::byte* to, Index bytes) {
  const auto* source = reinterpret_cast<const T*>(from);
  auto* target = reinterpret_cast<T*>(to);
  if (bytes >= 2 * kAlignment && all_finite(source, bytes / Index{sizeof(T)})) {
    std::memcpy(target, source, bytes);
    return 0;
  }
  std::int64_t replaced = 0;
  for (Index i = 0; i < bytes / Index{sizeof(T)}; ++i) {
    const bool finite = std::isfinite(source[i]);
    target[i] = finite ? source[i] : T{0};
    replaced += finite ? 0 : 1;
  }
  return replaced;
}

/// Gives each sample that was not finite the value of the frame before. `before` precedes the first, if any
/// does.
template <class T>
void hold_last_finite(const std::byte* from, const std::byte* before, std::byte* to, Frames count,
                      Index size) {
  const auto* source = reinterpret_cast<const T*>(from);
  auto* target = reinterpret_cast<T*>(to);
  for (Index i = before != nullptr ? 0 : size; i < count * size; ++i) {
    if (!std::isfinite(source[i]))
      target[i] = i < size ? reinterpret_cast<const T*>(before)[i] : target[i - size];
  }
}

template <class T>
std::int64_t count_non_finite(const std::byte* frames, Index bytes) {
  const std::span numbers(reinterpret_cast<const T*>(frames), bytes / sizeof(T));
  if (all_finite(numbers.data(), std::ssize(numbers))) return 0;
  return std::count_if(numbers.begin(), numbers.end(), [](T x) { return !std::isfinite(x); });
}

/// The tick, in the pulse that has just begun, at which a frame fell due. It overwrites the clocks' counts.
Frames tick_of(const Program& program, const Counters& counters, int clock, Frames frame) {
  Frames last = counters.header->tick;
  for (Frames first = std::max<Frames>(last - program.pulse, 0) + 1; first < last;) {
    const Frames middle = first + (last - first) / 2;
    read_clocks(program.clocks, middle, counters.counts);
    if (counters.counts[clock].due > frame) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return last;
}

/// Of the faults in one pulse the earliest counts, as it would have in smaller chunks. Stages that merely
/// read a faulty frame cannot be earlier than the stage that wrote it.
[[gnu::cold]] void take_report(const Program& program, const Counters counters, const Stage& stage) {
  Counters::Header& header = *counters.header;
  const Report report = std::exchange(header.report, {});
  Incidents& incidents = header.incidents;
  if (incidents.restarts == 0) incidents.first_restart = {&stage.node, report.first_restart};
  incidents.restarts += report.restarts;
  if (!report.fault) return;
  const Frames tick = tick_of(program, counters, stage.clock, report.fault_frame);
  if (incidents.fault && header.fault_tick <= tick) return;
  incidents.fault = report.fault;
  incidents.fault_place = {report.inner_node != nullptr ? report.inner_node : &stage.node,
                           report.fault_frame};
  header.fault_tick = tick;
}

/// Takes back the frames that fell due with the faulty one, or after it.
[[gnu::cold]] void stop_before_fault(const Program& program, const Counters counters) {
  read_clocks(program.clocks, counters.header->fault_tick - 1, counters.counts);
  for (std::size_t i = 0; i < program.clocks.size(); ++i) {
    Advance& frames = counters.advances[i];
    const Frames due = counters.header->fault_tick > 1 ? counters.counts[i].due : 0;
    const Frames late = std::clamp<Frames>(frames.total - due, 0, frames.count);
    frames.count -= late;
    frames.total -= late;
  }
  counters.header->status = StreamStatus::Faulted;
}

/// Takes one stream through its pulses. When an input ends, ticks go on as though it had not: lines fill
/// with padding, and each value stops at its true length. A flush is thus made of ordinary pulses.
class Runner {
 public:
  Runner() = default;
  Runner(const Program& program, Lane& lane, std::byte* scratch, std::byte* work)
      : program_(&program), lane_(&lane), counters_(program, lane.state), work_(work) {
    for (InputChunk& chunk : lane.inputs) chunk.consumed = 0;
    for (OutputChunk& chunk : lane.outputs) chunk.produced = 0;
    lane.status = counters_.header->status;
    counters_.lend_scratch(program, scratch);
  }

  /// Advances the clocks by up to a pulse and takes in its input. False if there is nothing to do.
  bool begin_pulse() {
    if (lane_->status != StreamStatus::Open || !has_room()) return false;
    Counters::Header& header = *counters_.header;
    Frames tick = header.tick + program_->pulse;
    int ending = 0;
    for (int i = 0; i < program_->inputs; ++i) {
      if (is_ending(i)) {
        ++ending;
      } else {
        tick = std::min(tick, program_->clocks[i].rate.inverse().floor_of(offered(i)));
      }
    }
    if (tick == header.tick) {
      for (int i = 0; i < program_->inputs; ++i) note_end(i);
      return false;
    }
    if (ending == program_->inputs && lane_->flush_pulses-- == 0) return false;
    header.tick = tick;
    read_clocks(program_->clocks, tick, counters_.counts);
    if (ending == 0) [[likely]] {
      for (std::size_t i = 0; i < program_->clocks.size(); ++i) counters_.advance(i, counters_.counts[i].due);
    } else {
      advance_near_end(ending == program_->inputs);
    }
    for (int i = 0; i < program_->inputs; ++i) take_input(i);
    return true;
  }

  Call make_call() const { return counters_.make_call(work_); }
  [[gnu::always_inline]] bool open(const Stage& stage, Call& call) const {
    return counters_.open(*program_, stage, call);
  }
  void close(const Stage& stage) const {
    counters_.close(*program_, stage);
    if (counters_.header->report.is_filed) take_report(*program_, counters_, stage);
  }

  /// Every stage, for this stream alone. At small pulses this loop is a good part of the cost.
  [[gnu::always_inline]] void run_alone() const {
    Call call = make_call();
    const Line* const lines = program_->lines.data();
    for (const Stage& stage : program_->stages) {
      const Line& line = lines[stage.line];
      LineView& view = counters_.views[stage.line];
      const Advance& frames = counters_.advances[stage.clock];
      if (counters_.open(line, view, frames, stage, call)) stage.step->run(call);
      line.close(view, frames);
      if (counters_.header->report.is_filed) [[unlikely]]
        take_report(*program_, counters_, stage);
    }
  }

  void end_pulse() const {
    Incidents& incidents = counters_.header->incidents;
    if (incidents.fault) [[unlikely]] {
      stop_before_fault(*program_, counters_);
      lane_->status = StreamStatus::Faulted;
    }
    for (std::size_t i = 0; i < program_->outputs.size(); ++i) {
      const Operand& operand = program_->outputs[i].operand;
      const Advance& frames = counters_.advances[operand.clock];
      const Index frame_bytes = program_->lines[operand.line].frame_bytes;
      OutputChunk& chunk = lane_->outputs[i];
      if (frames.count > 0 && frame_bytes > 0) {
        const std::byte* source = counters_.views[operand.line].frame(frames.first + operand.offset);
        const Index bytes = frames.count * frame_bytes;
        std::memcpy(static_cast<std::byte*>(chunk.data) + chunk.produced * frame_bytes, source, bytes);
        if (program_->cleans_inputs) {
          incidents.non_finite_outputs +=
              with_type(program_->lines[operand.line].type.dtype,
                        [&]<class T>(T) { return count_non_finite<T>(source, bytes); });
        }
      }
      chunk.produced += frames.count;
    }
  }

 private:
  bool has_room() const {
    for (std::size_t i = 0; i < program_->outputs.size(); ++i) {
      const OutputChunk& chunk = lane_->outputs[i];
      if (chunk.capacity - chunk.produced < program_->outputs[i].most_frames) return false;
    }
    return true;
  }

  bool is_ending(int input) const {
    return lane_->inputs.empty() || lane_->inputs[input].last || counters_.ends[input] != kNotEnded;
  }

  /// The frames that an input has had, and those that wait in its chunk.
  Frames offered(int input) const {
    const Frames taken = counters_.advances[input].total;
    if (lane_->inputs.empty() || counters_.ends[input] != kNotEnded) return taken;
    return taken + lane_->inputs[input].frames - lane_->inputs[input].consumed;
  }

  /// An input has ended for good once its last frame is due.
  void note_end(int input) const {
    if (is_ending(input) && offered(input) <= counters_.counts[input].due)
      counters_.ends[input] = offered(input);
  }

  void advance_near_end(bool all_ending) const {
    const std::vector<Clock>& clocks = program_->clocks;
    Frames* lengths = counters_.lengths;
    for (int i = 0; i < program_->inputs; ++i) {
      lengths[i] = is_ending(i) ? offered(i) : counters_.counts[i].length;
      note_end(i);
    }
    derive_lengths(clocks, lengths[program_->fastest_input], lengths);

    bool finished = all_ending;
    bool too_short = false;
    for (std::size_t i = 0; i < clocks.size(); ++i) {
      if (clocks[i].rate.up != 0 && counters_.counts[i].due < lengths[i]) finished = false;
      const Frames least = std::max(clocks[i].least_to_start, clocks[i].least_to_end);
      if (least > 1 && lengths[clocks[i].source] < least) too_short = true;
    }
    for (std::size_t i = 0; i < clocks.size(); ++i) {
      if (finished && clocks[i].rate.up == 0) counters_.counts[i].due = lengths[i];
      counters_.advance(i, std::min(counters_.counts[i].due, lengths[i]));
    }
    if (finished) {
      lane_->status = counters_.header->status = too_short ? StreamStatus::TooShort : StreamStatus::Finished;
    }
  }

  void take_input(int input) const {
    const Line& line = program_->lines[input];
    const Advance& frames = counters_.advances[input];
    std::byte* target = line.open(counters_.views[input], frames);
    if (frames.count > 0) {
      InputChunk& chunk = lane_->inputs[input];
      const std::byte* source = static_cast<const std::byte*>(chunk.data) + chunk.consumed * line.frame_bytes;
      const Index bytes = frames.count * line.frame_bytes;
      if (program_->cleans_inputs) {
        with_type(line.type.dtype, [&]<class T>(T) {
          const std::int64_t replaced = copy_finite<T>(source, target, bytes);
          counters_.header->non_finite += replaced;
          if (replaced == 0 || !line.holds_last_finite) return;
          const std::byte* before =
              frames.first > 0 ? counters_.views[input].frame(frames.first - 1) : nullptr;
          hold_last_finite<T>(source, before, target, frames.count, line.type.size());
        });
      } else {
        std::memcpy(target, source, bytes);
      }
      chunk.consumed += frames.count;
    }
    line.close(counters_.views[input], frames);
  }

  const Program* program_;
  Lane* lane_;
  Counters counters_;
  std::byte* work_;
};

void run_stage(const Stage& stage, std::span<const Runner> runners) {
  std::array<Call, kMostLanes> calls;
  std::size_t count = 0;
  for (const Runner& runner : runners) {
    calls[count] = runner.make_call();
    count += runner.open(stage, calls[count]) ? 1 : 0;
  }
  if (count == 1) stage.step->run(calls[0]);
  if (count > 1) stage.step->run_batch(std::span(calls).first(count));
  for (const Runner& runner : runners) runner.close(stage);
}

void run_stages(const Program& program, std::span<const Runner> runners, std::span<double> stage_seconds) {
  if (!stage_seconds.empty()) {
    auto before = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < program.stages.size(); ++i) {
      run_stage(program.stages[i], runners);
      const auto now = std::chrono::steady_clock::now();
      stage_seconds[i] += std::chrono::duration<double>(now - std::exchange(before, now)).count();
    }
  } else if (runners.size() == 1) {
    Runner(runners.front()).run_alone();  // A copy can live in registers.
  } else {
    for (const Stage& stage : program.stages) run_stage(stage, runners);
  }
}

}  // namespace

Index workspace_bytes(const Program& program, Index lanes) {
  Index work = 0;
  for (const Stage& stage : program.stages) {
    work = std::max({work, stage.step->work_bytes(1), stage.step->work_bytes(lanes)});
  }
  return lanes * program.scratch_bytes + round_up(work, kAlignment);
}

void reset_state(const Program& program, std::byte* state) noexcept {
  std::memset(state, 0, program.state_bytes);
  const Counters counters(program, state);
  std::fill_n(counters.ends, program.inputs, kNotEnded);
  for (std::size_t i = 0; i < program.lines.size(); ++i) {
    const Line& line = program.lines[i];
    LineView& view = counters.views[i];
    view = {nullptr, line.kind == Line::Kind::Sliding ? -line.history : 0, line.capacity, line.frame_bytes};
    if (line.kind == Line::Kind::Constant) {
      view = {const_cast<std::byte*>(line.fill->bytes()), 0, 0, 0};
    } else if (line.kind != Line::Kind::Scratch) {
      view.base = state + line.offset;
      if (line.fill) line.write_fill(view.base, line.capacity + line.mirror);
    }
  }
  for (const Stage& stage : program.stages) stage.step->reset(state + stage.state_offset);
}

void push(const Program& program, std::span<Lane> lanes, std::byte* workspace,
          std::span<double> stage_seconds) noexcept {
  std::array<Runner, kMostLanes> runners;
  std::byte* work = workspace + std::ssize(lanes) * program.scratch_bytes;
  for (Index i = 0; i < std::ssize(lanes); ++i) {
    runners[i] = Runner(program, lanes[i], workspace + i * program.scratch_bytes, work);
  }
  for (std::span<Runner> busy(runners.data(), lanes.size());;) {
    std::size_t count = 0;
    for (Runner& runner : busy) {
      if (runner.begin_pulse()) busy[count++] = runner;
    }
    if (count == 0) return;
    busy = busy.first(count);
    run_stages(program, busy, stage_seconds);
    for (const Runner& runner : busy) runner.end_pulse();
  }
}

}  // namespace pl
