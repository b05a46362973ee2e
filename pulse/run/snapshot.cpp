#include "pulse/run/snapshot.h"

#include <fmt/format.h>

#include "engine/error.h"
#include "pulse/run/counters.h"

namespace pl {
namespace {

Index recorded_bytes(const Line& line) {
  return (line.kind == Line::Kind::Held ? 1 : line.replayed) * line.frame_bytes;
}

void append_bytes(std::string& bytes, const void* data, Index size) {
  bytes.append(static_cast<const char*>(data), size);
}

void record_line(const Line& line, const LineView& view, Frames count, SavedState::Record& record) {
  record.count = count;
  if (line.kind == Line::Kind::Held) return append_bytes(record.frames, view.base, line.frame_bytes);
  // In a ring, the frames before the origin lie at the far end.
  const Frames first = std::max<Frames>(count - line.replayed, 0);
  const Frames wrap = std::clamp(view.origin, first, count);
  if (first < wrap) append_bytes(record.frames, view.frame(first), (wrap - first) * line.frame_bytes);
  if (wrap < count) append_bytes(record.frames, view.frame(wrap), (count - wrap) * line.frame_bytes);
}

}  // namespace

Snapshot::Snapshot(const Plan& plan) : plan_(plan), saved_{.identity = plan.identity} {
  const Program& program = *plan.program;
  const auto add = [&](const std::string& name, Index frame_bytes, Index state_bytes) {
    SavedState::Record& record = saved_.records[name];
    record.frames.reserve(frame_bytes);
    record.state.reserve(state_bytes);
    records_.push_back(&record);
  };
  for (int i = 0; i < program.inputs; ++i)
    add("input/" + plan.inputs[i].name, recorded_bytes(program.lines[i]), 0);
  for (const Port& output : plan.outputs) add("output/" + output.name, 0, 0);
  for (const Stage& stage : program.stages) {
    if (!stage.record.empty())
      add(stage.record, recorded_bytes(program.lines[stage.line]), stage.step->saved_bytes());
  }
  for (const GraphParameter& parameter : plan.parameters) add("parameter/" + parameter.name, 0, sizeof(Ramp));
}

void Snapshot::prefault() {
  for (SavedState::Record* record : records_) {
    record->frames.resize(record->frames.capacity());
    record->state.resize(record->state.capacity());
  }
}

void Snapshot::take(std::byte* state) noexcept {
  const Program& program = *plan_.program;
  const Counters counters(program, state);
  const auto count = [&](int clock) { return counters.advances[clock].total; };
  auto next = [at = records_.begin()]() mutable -> SavedState::Record& {
    (*at)->frames.clear();
    (*at)->state.clear();
    return **at++;
  };
  saved_.tick = counters.header->tick;
  saved_.non_finite = counters.header->non_finite;
  for (int i = 0; i < program.inputs; ++i) record_line(program.lines[i], counters.views[i], count(i), next());
  for (const Program::Output& output : program.outputs) next().count = count(output.operand.clock);
  for (const Stage& stage : program.stages) {
    if (stage.record.empty()) continue;
    SavedState::Record& record = next();
    record_line(program.lines[stage.line], counters.views[stage.line], count(stage.clock), record);
    append_bytes(record.state, state + stage.state_offset, stage.step->saved_bytes());
  }
  for (int i = 0; i < program.parameters; ++i) {
    SavedState::Record& record = next();
    record.count = count(0);
    append_bytes(record.state, &counters.parameters[i], sizeof(Ramp));
  }
}

SavedState save_state(const Plan& plan, std::byte* state) {
  const Counters counters(*plan.program, state);
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    if (counters.ends[i] == Counters::kNotEnded) continue;
    throw Error(fmt::format("input '{}' has ended, so the stream cannot carry on", plan.inputs[i].name),
                "save the stream before it is flushed");
  }
  Snapshot snapshot(plan);
  snapshot.take(state);
  return std::move(snapshot).release();
}

}  // namespace pl
