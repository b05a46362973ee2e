#include "pulse/run/warm_start.h"

#include <cmath>

#include "engine/error.h"
#include "pulse/run/flush_to_zero.h"
#include "pulse/run/replay.h"
#include "pulse/run/runner.h"

namespace pl {
namespace {

Frames first_recorded(const SavedState::Record& record, const Line& line) {
  if (line.frame_bytes == 0) return 0;
  return std::max<Frames>(record.count - std::ssize(record.frames) / line.frame_bytes, 0);
}

/// As a push does for its input.
void replace_non_finite(const Line& line, SavedState::Record& record) {
  const Index channels = line.type.size();
  with_type(line.type.dtype, [&]<class T>(T) {
    const std::span samples(reinterpret_cast<T*>(record.frames.data()), record.frames.size() / sizeof(T));
    std::vector<T> stand_ins(channels);
    for (Index i = 0; i < std::ssize(samples); ++i) {
      T& stand_in = stand_ins[i % channels];
      if (!std::isfinite(samples[i])) samples[i] = stand_in;
      if (line.holds_last_finite) stand_in = samples[i];
    }
  });
}

/// The signal of the live parameters is recorded, but can also be computed from their ramps.
bool reads_ramps(const Stage& stage) {
  return stage.record.ends_with("/parameters") && stage.step->saved_bytes() == 0;
}

Error damaged_count() { return {"the saved state's frame counts disagree", "start a new stream"}; }

}  // namespace

WarmStart::WarmStart(StreamState& state, SavedState past)
    : state_(state),
      program_(*state.plan().program),
      past_(std::move(past)),
      counts_(read_saved_clocks(program_, past_)),
      lines_(program_.lines.size()),
      workspace_(workspace_bytes(program_, 1)) {
  find_records();
  measure_missing_history();
  tick_ = choose_first_tick();
  const Frames time_to_fill_lines = past_.tick - replay_start(program_, past_.tick);
  recurrent_after_ = tick_ == 0 ? 0 : tick_ + std::min(time_to_fill_lines, (past_.tick - tick_) / 8);
  counters_ = rewind_to(program_, tick_, state_.begin_push(), workspace_.data());
  std::copy(ramps_.begin(), ramps_.end(), counters_.parameters);
}

void WarmStart::find_records() {
  const Plan& plan = state_.plan();
  for (int i = 0; i < program_.inputs; ++i) {
    SavedState::Record& record = past_.records.at("input/" + plan.inputs[i].name);
    if (record.count != counts_[i].due) throw damaged_count();
    replace_non_finite(program_.lines[i], record);
    inputs_.push_back(lines_[i].record = &record);
  }
  for (const Port& port : plan.outputs) {
    const Frames next = past_.records.at("output/" + port.name).count;
    if (next < 0) throw damaged_count();
    next_outputs_.push_back(next);
    outputs_.emplace_back(port.type.bytes(), 0);
  }
  for (const GraphParameter& parameter : plan.parameters) {
    const std::optional<Ramp> ramp =
        read_ramp(past_.records.at("parameter/" + parameter.name), counts_[0].due);
    if (!ramp) throw damaged_count();
    ramps_.push_back(*ramp);
  }
  for (const Stage& stage : program_.stages) {
    if (stage.record.empty()) continue;
    const auto found = past_.records.find(stage.record);
    if (found != past_.records.end() &&
        record_fits(found->second, program_, stage, counts_[stage.clock].due)) {
      lines_[stage.line].record = &found->second;
    } else if (!reads_ramps(stage)) {
      warms_nodes_ = lines_[stage.line].is_warmed = true;
    }
  }
}

void WarmStart::measure_missing_history() {
  const auto to_first_input = [&](const Line& line) {
    return program_.clocks.front().rate * program_.clocks[line.clock].rate.inverse();
  };
  const auto note_known_from = [&](const Line& line, Frames first) {
    const Frames missing = first - std::max<Frames>(counts_[line.clock].due - line.replayed, 0);
    if (missing <= 0) return;
    missing_history_ =
        std::max(missing_history_, to_first_input(line).ceil_of(missing) + state_.plan().period);
  };
  Frames last_change = 0;
  for (const Ramp& ramp : ramps_) last_change = std::max(last_change, ramp.start);

  for (int i = 0; i < program_.inputs; ++i)
    note_known_from(program_.lines[i], first_recorded(*inputs_[i], program_.lines[i]));
  for (const Stage& stage : program_.stages) {
    const Line& line = program_.lines[stage.line];
    const SavedState::Record* record = lines_[stage.line].record;
    if (stage.record.empty() || lines_[stage.line].is_warmed || line.replayed == 0) continue;
    const Frames first = record != nullptr ? first_recorded(*record, line) : counts_[line.clock].due;
    // The ramps are right since the last change.
    note_known_from(line, reads_ramps(stage)
                              ? std::min(first, to_first_input(line).inverse().ceil_of(last_change))
                              : first);
  }
}

Frames WarmStart::choose_first_tick() const {
  const Frames enough_for_lines = replay_start(program_, past_.tick);
  bool needs_more = warms_nodes_ || missing_history_ > 0;
  for (std::size_t i = 0; i < next_outputs_.size(); ++i)
    needs_more = needs_more || next_outputs_[i] < counts_[program_.outputs[i].operand.clock].due;
  if (!needs_more) return enough_for_lines;
  const int fastest = program_.fastest_input;
  return first_recorded(*inputs_[fastest], program_.lines[fastest]);
}

bool WarmStart::advance(Index pulses) {
  const FlushToZero flush_to_zero;
  for (; pulses > 0 && tick_ < past_.tick; --pulses) {
    tick_ = std::min(tick_ + program_.pulse, past_.tick);
    replay_inputs(program_, tick_, counters_, inputs_);
    Call call = counters_.make_call(workspace_.data() + program_.scratch_bytes);
    for (const Stage& stage : program_.stages) {
      if (counters_.open(program_, stage, call)) replay_stage(stage, call);
      counters_.close(program_, stage);
    }
    keep_outputs();
  }
  if (tick_ < past_.tick) return false;
  finish();
  return true;
}

void WarmStart::replay_stage(const Stage& stage, Call& call) {
  const Line& line = program_.lines[stage.line];
  LineReplay& replay = lines_[stage.line];
  if (stage.record.empty() || stage.step->saved_bytes() == 0) {
    stage.step->run(call);
  } else if (tick_ <= recurrent_after_) {
    std::fill_n(call.output, call.count * line.frame_bytes, std::byte{0});
  } else {
    if (!std::exchange(replay.has_started, true) && call.first > 0) run_first_frame(stage, call);
    stage.step->run(call);
    const bool is_last_call = call.first + call.count == counts_[stage.clock].due;
    if (warms_nodes_ && replay.record != nullptr && is_last_call)
      replay.is_poor_estimate = !is_close_to_record(stage, call);
  }
  if (replay.record != nullptr) recall(*replay.record, line, counters_.advances[stage.clock], call.output);
}

/// Shows a step the call's first frame as frame 0, where a filter may take up its steady state.
void WarmStart::run_first_frame(const Stage& stage, Call call) const {
  // On another clock than its input's, a step does not simply read frame t for frame t.
  if (stage.operands.front().clock != stage.clock) return;
  std::vector<Operand> operands = stage.operands;
  for (Operand& operand : operands) operand.offset += call.first;
  call.operands = operands.data();
  call.first = 0;
  call.count = 1;
  stage.step->run(call);
}

/// Repeats the call on the state that the run from rest has reached, and on the recorded one. If both give
/// the same frames, the node has forgotten that it started late.
bool WarmStart::is_close_to_record(const Stage& stage, Call call) const {
  constexpr double kTolerance = 1e-5;
  const FrameType& type = program_.lines[stage.line].type;
  const std::string& recorded_state = lines_[stage.line].record->state;
  const Buffer estimated(call.count * type.bytes());
  const Buffer exact(call.count * type.bytes());
  call.output = estimated.data();
  stage.step->run(call);
  std::memcpy(call.state, recorded_state.data(), recorded_state.size());
  call.output = exact.data();
  stage.step->run(call);
  return with_type(type.dtype, [&]<class T>(T) {
    double peak = 0;
    double error = 0;
    for (Index i = 0; i < call.count * type.size(); ++i) {
      peak = std::max<double>(peak, std::abs(exact.data<T>()[i]));
      error = std::max<double>(error, std::abs(exact.data<T>()[i] - estimated.data<T>()[i]));
    }
    return error <= kTolerance * peak;
  });
}

void WarmStart::keep_outputs() {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Operand& operand = program_.outputs[i].operand;
    const Advance& frames = counters_.advances[operand.clock];
    const Frames first = std::max(frames.first, next_outputs_[i]);
    if (first >= frames.total) continue;
    // Frames from before the recorded input cannot be computed. Zeros keep the others at their numbers.
    if (const Frames gap = first - next_outputs_[i]; gap > 0)
      outputs_[i].append(Buffer(gap * outputs_[i].frame_bytes()).data(), gap);
    outputs_[i].append(counters_.views[operand.line].frame(first + operand.offset), frames.total - first);
    next_outputs_[i] = frames.total;
  }
}

void WarmStart::finish() {
  for (const Stage& stage : program_.stages) {
    if (const SavedState::Record* record = lines_[stage.line].record)
      std::memcpy(state_.begin_push() + stage.state_offset, record->state.data(), record->state.size());
  }
  counters_.header->report = {};  // What the steps met while warming is no part of this stream's signal.
  counters_.header->tick = past_.tick;
  counters_.header->non_finite = past_.non_finite;
  state_.adopt_ramps();
}

bool WarmStart::warmed_on_poor_estimate() const {
  std::vector<bool> is_poor(lines_.size());
  for (const Stage& stage : program_.stages) {
    const bool reads_poor = std::any_of(stage.operands.begin(), stage.operands.end(),
                                        [&](const Operand& operand) { return is_poor[operand.line]; });
    if (reads_poor && lines_[stage.line].is_warmed) return true;
    is_poor[stage.line] = reads_poor || lines_[stage.line].is_poor_estimate;
  }
  return false;
}

}  // namespace pl
