#include "pulse/run/replay.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/error.h"
#include "pulse/run/flush_to_zero.h"
#include "pulse/run/runner.h"

namespace pl {
namespace {

using Record = SavedState::Record;

Error misfit(std::string_view name) {
  return {fmt::format("the state's record of '{}' does not fit this pipeline", name),
          "resume with the pipeline and the options that saved it"};
}

void recall_after_zeros(const Record& record, const Line& line, const Advance& frames, std::byte* target) {
  std::fill_n(target, recall(record, line, frames, target), std::byte{0});
}

class Replay {
 public:
  /// Checks all that `run` relies on.
  Replay(const Plan& plan, const SavedState& saved)
      : program_(*plan.program), saved_(saved), records_(program_.lines.size()), caught_up_at_(saved.tick) {
    if (saved.identity != plan.identity) {
      throw Error("the state was saved from another pipeline, or from this one with other weights",
                  "resume with the pipeline that saved it, or start a new stream");
    }
    counts_ = read_saved_clocks(program_, saved);
    for (int i = 0; i < program_.inputs; ++i) records_[i] = &find("input/" + plan.inputs[i].name, i);
    for (const Stage& stage : program_.stages) {
      if (!stage.record.empty()) records_[stage.line] = &find(stage.record);
    }
    most_lag_ = most_lag(plan);
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      const std::string& name = plan.outputs[i].name;
      if (!saved.records.contains("output/" + name)) {
        throw Error(fmt::format("the state was saved without the output '{}'", name),
                    "ask for the same outputs as when it was saved");
      }
      produced_.push_back(find("output/" + name).count);
      allow_for_lag("output/" + name, program_.outputs[i].operand.clock);
    }
    for (const Stage& stage : program_.stages) {
      const Record* record = records_[stage.line];
      if (record == nullptr) continue;
      if (!record_fits(*record, program_, stage, record->count)) throw misfit(stage.record);
      allow_for_lag(stage.record, stage.clock);
    }
    for (const GraphParameter& parameter : plan.parameters) add_parameter("parameter/" + parameter.name);
  }

  std::vector<FrameQueue> run(std::byte* state) const {
    std::vector<FrameQueue> owed;
    for (std::size_t i = 0; i < produced_.size(); ++i) {
      const Operand& operand = program_.outputs[i].operand;
      owed.emplace_back(program_.lines[operand.line].frame_bytes, counts_[operand.clock].due - produced_[i]);
    }
    const Buffer workspace(workspace_bytes(program_, 1));
    Frames tick = replay_start(program_, caught_up_at_);
    const FlushToZero flush_to_zero;
    const Counters counters = rewind_to(program_, tick, state, workspace.data());
    load_states(counters, state);
    while (tick < saved_.tick) {
      tick = std::min(tick + program_.pulse, saved_.tick);
      pulse_to(tick, counters, workspace.data() + program_.scratch_bytes);
      keep_owed(counters, owed);
    }
    counters.header->tick = saved_.tick;
    counters.header->non_finite = saved_.non_finite;
    return owed;
  }

 private:
  const Record& find(const std::string& name) const {
    const auto found = saved_.records.find(name);
    if (found == saved_.records.end()) throw misfit(name);
    return found->second;
  }

  const Record& find(const std::string& name, int clock) const {
    const Record& record = find(name);
    if (record.count != counts_[clock].due) throw misfit(name);
    return record;
  }

  /// The most ticks by which a record can be behind. A frame that was waiting is in one of the records, and
  /// no clock has ever waited for more than a period of the strides.
  Frames most_lag(const Plan& plan) const {
    const Frames wait = program_.clocks.front().rate.inverse().ceil_of(plan.period) - 1;
    auto recorded = static_cast<double>(wait);
    for (std::size_t i = 0; i < records_.size(); ++i) {
      const Line& line = program_.lines[i];
      if (records_[i] == nullptr || line.kind == Line::Kind::Held || line.frame_bytes == 0) continue;
      const Frames frames = std::ssize(records_[i]->frames) / line.frame_bytes;
      recorded += static_cast<double>(frames) / program_.clocks[line.clock].rate.value();
    }
    return static_cast<Frames>(std::min(recorded, static_cast<double>(wait * std::ssize(program_.clocks))));
  }

  /// Moves `caught_up_at_` back to a tick at which `clock` had not passed this record's count.
  void allow_for_lag(const std::string& name, int clock) {
    const Frames count = find(name).count;
    if (count == counts_[clock].due) return;
    if (count < 0 || count > counts_[clock].due) throw misfit(name);
    const Frames earliest = std::max<Frames>(saved_.tick - most_lag_, 0);
    std::vector<Count> then(program_.clocks.size());
    for (Frames back = 1;; back *= 2) {
      const Frames tick = std::max(saved_.tick - back, earliest);
      read_clocks(program_.clocks, tick, then.data());
      if (tick == 0 || then[clock].due <= count) {
        caught_up_at_ = std::min(caught_up_at_, tick);
        return;
      }
      if (tick == earliest) throw misfit(name);
    }
  }

  void add_parameter(const std::string& name) {
    const std::optional<Ramp> ramp = read_ramp(find(name, 0), counts_[0].due);
    if (!ramp) throw misfit(name);
    ramps_.push_back(*ramp);
  }

  void load_states(const Counters& counters, std::byte* state) const {
    std::copy(ramps_.begin(), ramps_.end(), counters.parameters);
    for (const Stage& stage : program_.stages) {
      const Record* record = records_[stage.line];
      if (record == nullptr) continue;
      std::memcpy(state + stage.state_offset, record->state.data(), record->state.size());
      if (program_.lines[stage.line].kind == Line::Kind::Held)
        std::memcpy(counters.views[stage.line].base, record->frames.data(), record->frames.size());
    }
  }

  /// A pulse in which the inputs, and the nodes that have state, repeat what they gave before.
  void pulse_to(Frames tick, const Counters& counters, std::byte* work) const {
    replay_inputs(program_, tick, counters, records_);
    Call call = counters.make_call(work);
    for (const Stage& stage : program_.stages) {
      if (counters.open(program_, stage, call)) {
        if (const Record* record = records_[stage.line]) {
          recall_and_catch_up(stage, *record, call);
        } else if (is_needed(stage, call)) {
          stage.step->run(call);
        }
      }
      counters.close(program_, stage);
    }
    // The frames that are needed have been through once, and the others are made from stand-ins.
    counters.header->report = {};
  }

  void recall_and_catch_up(const Stage& stage, const Record& record, Call call) const {
    const Line& line = program_.lines[stage.line];
    const Frames recalled = std::clamp<Frames>(record.count - call.first, 0, call.count);
    if (line.kind != Line::Kind::Held) {
      recall_after_zeros(record, line, {.first = call.first, .count = recalled}, call.output);
      call.output += recalled * line.frame_bytes;
    }
    call.first += recalled;
    call.count -= recalled;
    if (call.count > 0) stage.step->run(call);
  }

  /// A replay goes back as far as the longest record, such as attention's cache. Most steps matter only at
  /// its end.
  bool is_needed(const Stage& stage, const Call& call) const {
    const Frames first_needed = counts_[stage.clock].due - program_.lines[stage.line].replayed;
    return caught_up_at_ < saved_.tick || stage.step->state_bytes() > 0 ||
           call.first + call.count > first_needed;
  }

  void keep_owed(const Counters& counters, std::span<FrameQueue> owed) const {
    for (std::size_t i = 0; i < owed.size(); ++i) {
      const Operand& operand = program_.outputs[i].operand;
      const Advance& frames = counters.advances[operand.clock];
      const Frames first = std::max(frames.first, produced_[i]);
      if (first < frames.total)
        owed[i].append(counters.views[operand.line].frame(first + operand.offset), frames.total - first);
    }
  }

  const Program& program_;
  const SavedState& saved_;
  /// The clocks at the saved tick.
  std::vector<Count> counts_;
  /// For each line, the record that fills it, or null if a step does.
  std::vector<const Record*> records_;
  /// The frames that each output had given.
  std::vector<Frames> produced_;
  std::vector<Ramp> ramps_;
  Frames most_lag_ = 0;
  /// A tick at which no clock had passed a record's count. It is the saved tick, unless a record is behind.
  Frames caught_up_at_;
};

}  // namespace

std::vector<FrameQueue> restore_state(const Plan& plan, const SavedState& saved, std::byte* state) {
  return Replay(plan, saved).run(state);
}

std::vector<Count> read_saved_clocks(const Program& program, const SavedState& saved) {
  constexpr double kMostFrames = 1e18;
  if (saved.non_finite < 0 || saved.non_finite > INT64_MAX / 2) throw misfit("the count of NaNs");
  for (const Clock& clock : program.clocks) {
    const double frames = static_cast<double>(saved.tick) * std::max(clock.rate.value(), 1.0) *
                          static_cast<double>(clock.window.stride);
    if (frames < 0 || frames > kMostFrames) throw misfit("the frame count");
  }
  std::vector<Count> counts(program.clocks.size());
  // Before the first pulse nothing is due, not even leading padding.
  if (saved.tick > 0) read_clocks(program.clocks, saved.tick, counts.data());
  return counts;
}

bool record_fits(const Record& record, const Program& program, const Stage& stage, Frames count) {
  const Line& line = program.lines[stage.line];
  if (record.count != count || std::ssize(record.state) != stage.step->saved_bytes()) return false;
  if (line.kind == Line::Kind::Held && std::ssize(record.frames) != line.frame_bytes) return false;
  const Buffer aligned(std::ssize(record.state));
  std::memcpy(aligned.data(), record.state.data(), record.state.size());
  return stage.step->accepts(aligned.data());
}

std::optional<Ramp> read_ramp(const Record& record, Frames now) {
  Ramp ramp;
  if (record.state.size() != sizeof ramp) return std::nullopt;
  std::memcpy(&ramp, record.state.data(), sizeof ramp);
  if (ramp.start < 0 || ramp.start > now || !std::isfinite(ramp.from) || !std::isfinite(ramp.to))
    return std::nullopt;
  return ramp;
}

Frames replay_start(const Program& program, Frames tick) {
  std::vector<Count> now(program.clocks.size());
  std::vector<Count> then(program.clocks.size());
  read_clocks(program.clocks, tick, now.data());
  for (Frames back = 1; back < tick; back += 1 + back / 8) {
    read_clocks(program.clocks, tick - back, then.data());
    const auto is_covered = [&](const Line& line) {
      return now[line.clock].due - then[line.clock].due >= line.replayed;
    };
    if (std::all_of(program.lines.begin(), program.lines.end(), is_covered)) return tick - back;
  }
  return 0;
}

Counters rewind_to(const Program& program, Frames tick, std::byte* state, std::byte* scratch) {
  reset_state(program, state);
  const Counters counters(program, state);
  counters.lend_scratch(program, scratch);
  if (tick == 0) return counters;
  read_clocks(program.clocks, tick, counters.counts);
  for (std::size_t i = 0; i < program.clocks.size(); ++i) counters.advance(i, counters.counts[i].due);
  // Each line is still all padding, so its frames can be given any numbers.
  for (std::size_t i = 0; i < program.lines.size(); ++i) {
    const Line& line = program.lines[i];
    if (line.kind != Line::Kind::Constant) counters.views[i].origin += counters.counts[line.clock].due;
  }
  return counters;
}

void replay_inputs(const Program& program, Frames tick, const Counters& counters,
                   std::span<const Record* const> records) {
  read_clocks(program.clocks, tick, counters.counts);
  for (std::size_t i = 0; i < program.clocks.size(); ++i) counters.advance(i, counters.counts[i].due);
  for (int i = 0; i < program.inputs; ++i) {
    const Line& line = program.lines[i];
    const Advance& frames = counters.advances[i];
    recall_after_zeros(*records[i], line, frames, line.open(counters.views[i], frames));
    line.close(counters.views[i], frames);
  }
}

Index recall(const Record& record, const Line& line, const Advance& frames, std::byte* target) {
  const Index start = std::ssize(record.frames) - (record.count - frames.first) * line.frame_bytes;
  const Index bytes = frames.count * line.frame_bytes;
  const Index missing = std::clamp<Index>(-start, 0, bytes);
  if (missing < bytes) std::memcpy(target + missing, &record.frames[start + missing], bytes - missing);
  return missing;
}

}  // namespace pl
