#include "pulse/run/replay.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/error.h"
#include "pulse/run/counters.h"
#include "pulse/run/flush_to_zero.h"
#include "pulse/run/runner.h"

namespace pl {
namespace {

using Record = SavedState::Record;

std::string bytes_of(const void* data, Index size) {
  return {static_cast<const char*>(data), static_cast<std::size_t>(size)};
}

Record record_of(const Line& line, const LineView& view, Frames count) {
  if (line.kind == Line::Kind::Held) return {count, bytes_of(view.base, line.frame_bytes)};
  Record record{count};
  for (Frames t = std::max<Frames>(count - line.replayed, 0); t < count; ++t)
    record.frames.append(reinterpret_cast<const char*>(view.frame(t)), line.frame_bytes);
  return record;
}

/// Frames that are older than the record are zeros. Nothing that is still needed depends on them.
void recall(const Record& record, const Line& line, const Advance& frames, std::byte* target) {
  const Index start = std::ssize(record.frames) - (record.count - frames.first) * line.frame_bytes;
  const Index bytes = frames.count * line.frame_bytes;
  const Index missing = std::clamp<Index>(-start, 0, bytes);
  std::fill_n(target, missing, std::byte{0});
  if (missing < bytes) std::memcpy(target + missing, &record.frames[start + missing], bytes - missing);
}

Error misfit(std::string_view name) {
  return {fmt::format("the state's record of '{}' does not fit this pipeline", name),
          "resume with the pipeline and the options that saved it"};
}

class Replay {
 public:
  /// Checks all that `run` relies on.
  Replay(const Plan& plan, const SavedState& saved)
      : program_(*plan.program),
        saved_(saved),
        counts_(program_.clocks.size()),
        records_(program_.lines.size()) {
    if (saved.identity != plan.identity) {
      throw Error("the state was saved from another pipeline, or from this one with other weights",
                  "resume with the pipeline that saved it, or start a new stream");
    }
    check_tick();
    // Before the first pulse nothing is due, not even leading padding.
    if (saved.tick > 0) read_clocks(program_.clocks, saved.tick, counts_.data());
    for (int i = 0; i < program_.inputs; ++i) records_[i] = &find("input/" + plan.inputs[i].name, i);
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      const std::string& name = plan.outputs[i].name;
      if (!saved.records.contains("output/" + name)) {
        throw Error(fmt::format("the state was saved without the output '{}'", name),
                    "ask for the same outputs as when it was saved");
      }
      find("output/" + name, program_.outputs[i].operand.clock);
    }
    for (const Stage& stage : program_.stages) {
      if (!stage.record.empty()) add_node(stage);
    }
    for (const GraphParameter& parameter : plan.parameters) add_parameter("parameter/" + parameter.name);
  }

  void run(std::byte* state) const {
    const Buffer workspace(workspace_bytes(program_, 1));
    Frames tick = first_tick();
    const FlushToZero flush_to_zero;
    reset_state(program_, state);
    const Counters counters(program_, state);
    counters.lend_scratch(program_, workspace.data());
    if (tick > 0) skip_to(tick, counters);
    while (tick < saved_.tick) {
      tick = std::min(tick + program_.pulse, saved_.tick);
      pulse_to(tick, counters, workspace.data() + program_.scratch_bytes);
    }

    counters.header->tick = saved_.tick;
    counters.header->non_finite = saved_.non_finite;
    std::copy(ramps_.begin(), ramps_.end(), counters.parameters);
    for (const Stage& stage : program_.stages) {
      const Record* record = records_[stage.line];
      if (record == nullptr) continue;
      std::memcpy(state + stage.state_offset, record->state.data(), record->state.size());
      if (program_.lines[stage.line].kind == Line::Kind::Held)
        std::memcpy(counters.views[stage.line].base, record->frames.data(), record->frames.size());
    }
  }

 private:
  void check_tick() const {
    constexpr double kMostFrames = 1e18;
    if (saved_.non_finite < 0 || saved_.non_finite > INT64_MAX / 2) throw misfit("the count of NaNs");
    for (const Clock& clock : program_.clocks) {
      const double frames = static_cast<double>(saved_.tick) * std::max(clock.rate.value(), 1.0) *
                            static_cast<double>(clock.window.stride);
      if (frames < 0 || frames > kMostFrames) throw misfit("the frame count");
    }
  }

  const Record& find(const std::string& name, int clock) const {
    const auto found = saved_.records.find(name);
    if (found == saved_.records.end() || found->second.count != counts_[clock].due) throw misfit(name);
    return found->second;
  }

  void add_node(const Stage& stage) {
    const Record& record = find(stage.record, stage.clock);
    const Line& line = program_.lines[stage.line];
    if (std::ssize(record.state) != stage.step->saved_bytes()) throw misfit(stage.record);
    if (line.kind == Line::Kind::Held && std::ssize(record.frames) != line.frame_bytes)
      throw misfit(stage.record);
    const Buffer aligned(std::ssize(record.state));
    std::memcpy(aligned.data(), record.state.data(), record.state.size());
    if (!stage.step->accepts(aligned.data())) throw misfit(stage.record);
    records_[stage.line] = &record;
  }

  void add_parameter(const std::string& name) {
    const std::string& bytes = find(name, 0).state;
    if (bytes.size() != sizeof(Ramp)) throw misfit(name);
    Ramp& ramp = ramps_.emplace_back();
    std::memcpy(&ramp, bytes.data(), sizeof ramp);
    if (ramp.start < 0 || ramp.start > counts_[0].due || !std::isfinite(ramp.from) || !std::isfinite(ramp.to))
      throw misfit(name);
  }

  /// A tick from which each line gets all the frames that it must have right.
  Frames first_tick() const {
    std::vector<Count> then(counts_.size());
    for (Frames back = 1; back < saved_.tick; back += 1 + back / 8) {
      read_clocks(program_.clocks, saved_.tick - back, then.data());
      const auto is_covered = [&](const Line& line) {
        return counts_[line.clock].due - then[line.clock].due >= line.replayed;
      };
      if (std::all_of(program_.lines.begin(), program_.lines.end(), is_covered)) return saved_.tick - back;
    }
    return 0;
  }

  /// Each line is still all padding, so its frames can be given any numbers.
  void skip_to(Frames tick, const Counters& counters) const {
    read_clocks(program_.clocks, tick, counters.counts);
    for (std::size_t i = 0; i < counts_.size(); ++i) counters.advance(i, counters.counts[i].due);
    for (std::size_t i = 0; i < program_.lines.size(); ++i) {
      const Line& line = program_.lines[i];
      if (line.kind != Line::Kind::Constant) counters.views[i].origin += counters.counts[line.clock].due;
    }
  }

  /// A pulse in which the inputs, and the nodes that have state, repeat what they gave before.
  void pulse_to(Frames tick, const Counters& counters, std::byte* work) const {
    read_clocks(program_.clocks, tick, counters.counts);
    for (std::size_t i = 0; i < counts_.size(); ++i) counters.advance(i, counters.counts[i].due);
    for (int i = 0; i < program_.inputs; ++i) {
      const Line& line = program_.lines[i];
      recall(*records_[i], line, counters.advances[i], line.open(counters.views[i], counters.advances[i]));
      line.close(counters.views[i], counters.advances[i]);
    }
    Call call = counters.make_call(work);
    for (const Stage& stage : program_.stages) {
      const Line& line = program_.lines[stage.line];
      const Record* record = records_[stage.line];
      if (counters.open(program_, stage, call) && line.kind != Line::Kind::Held) {
        if (record == nullptr) stage.step->run(call);
        if (record != nullptr) recall(*record, line, counters.advances[stage.clock], call.output);
      }
      counters.close(program_, stage);
    }
  }

  const Program& program_;
  const SavedState& saved_;
  /// The clocks at the saved tick.
  std::vector<Count> counts_;
  /// For each line, the record that fills it, or null if a step does.
  std::vector<const Record*> records_;
  std::vector<Ramp> ramps_;
};

}  // namespace

SavedState save_state(const Plan& plan, std::byte* state) {
  const Program& program = *plan.program;
  const Counters counters(program, state);
  const auto count = [&](int clock) { return counters.advances[clock].total; };
  SavedState saved{plan.identity, counters.header->tick, counters.header->non_finite};
  for (int i = 0; i < program.inputs; ++i) {
    if (counters.ends[i] != Counters::kNotEnded) {
      throw Error(fmt::format("input '{}' has ended, so the stream cannot carry on", plan.inputs[i].name),
                  "save the stream before it is flushed");
    }
    saved.records["input/" + plan.inputs[i].name] = record_of(program.lines[i], counters.views[i], count(i));
  }
  for (std::size_t i = 0; i < plan.outputs.size(); ++i)
    saved.records["output/" + plan.outputs[i].name] = {count(program.outputs[i].operand.clock)};
  for (const Stage& stage : program.stages) {
    if (stage.record.empty()) continue;
    Record& record = saved.records[stage.record];
    record = record_of(program.lines[stage.line], counters.views[stage.line], count(stage.clock));
    record.state = bytes_of(state + stage.state_offset, stage.step->saved_bytes());
  }
  for (std::size_t i = 0; i < plan.parameters.size(); ++i) {
    saved.records["parameter/" + plan.parameters[i].name] = {
        .count = count(0), .state = bytes_of(&counters.parameters[i], sizeof(Ramp))};
  }
  return saved;
}

void restore_state(const Plan& plan, const SavedState& saved, std::byte* state) {
  Replay(plan, saved).run(state);
}

}  // namespace pl
