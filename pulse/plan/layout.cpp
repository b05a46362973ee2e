#include "pulse/plan/layout.h"

#include <map>

#include "engine/limits.h"
#include "pulse/run/counters.h"

namespace pl {
namespace {

/// Hands out the lowest free range that fits, which keeps the part in use small and warm.
class Arena {
 public:
  Index take(Index bytes) {
    auto gap = free_.begin();
    for (; gap->second - gap->first < bytes; ++gap) spend_work(1);
    const auto [begin, end] = *gap;
    free_.erase(gap);
    if (begin + bytes < end) free_[begin + bytes] = end;
    size_ = std::max(size_, begin + bytes);
    return begin;
  }

  void release(Index offset, Index bytes) {
    const auto gap = free_.emplace(offset, offset + bytes).first;
    join_next(gap);
    if (gap != free_.begin()) join_next(std::prev(gap));
  }

  Index size() const { return size_; }

 private:
  using Gaps = std::map<Index, Index>;

  void join_next(Gaps::iterator gap) {
    const auto next = std::next(gap);
    if (next->first != gap->second) return;
    gap->second = next->second;
    free_.erase(next);
  }

  /// Where each free range begins and ends. The last has no end.
  Gaps free_{{0, INT64_MAX}};
  Index size_ = 0;
};

Index scratch_bytes(const Line& line) { return std::max(line.bytes(), kAlignment); }

void lay_out_scratch(Program& program) {
  std::vector<int> readers(program.lines.size());
  for (const Stage& stage : program.stages) {
    for (const Operand& operand : stage.operands) ++readers[operand.line];
  }
  for (const Program::Output& output : program.outputs) ++readers[output.operand.line];

  Arena arena;
  const auto place = [&](Line& line) {
    if (line.kind == Line::Kind::Scratch) line.offset = arena.take(scratch_bytes(line));
  };
  for (int i = 0; i < program.inputs; ++i) place(program.lines[i]);
  for (const Stage& stage : program.stages) {
    place(program.lines[stage.line]);
    for (const Operand& operand : stage.operands) {
      const Line& line = program.lines[operand.line];
      if (--readers[operand.line] == 0 && line.kind == Line::Kind::Scratch)
        arena.release(line.offset, scratch_bytes(line));
    }
  }
  program.scratch_bytes = arena.size();
}

void lay_out_state(Program& program) {
  Index size = Counters::bytes(program);
  for (Line& line : program.lines) {
    if (line.kind == Line::Kind::Scratch || line.kind == Line::Kind::Constant) continue;
    line.offset = size;
    size += line.bytes();
  }
  for (Stage& stage : program.stages) {
    stage.state_offset = size;
    size += round_up(stage.step->state_bytes(), kAlignment);
  }
  program.state_bytes = size;
}

}  // namespace

void lay_out(Program& program) {
  lay_out_scratch(program);
  lay_out_state(program);
  // Once the streams' scratch lines outgrow the cache, a larger batch loses more than it gains.
  constexpr Index kCacheBytes = 512 << 10;
  const bool gains = std::any_of(program.stages.begin(), program.stages.end(),
                                 [](const Stage& stage) { return stage.step->gains_from_batching(); });
  program.lanes = gains ? std::clamp<Index>(kCacheBytes / (program.scratch_bytes + 1), 1, kMostLanes) : 1;
}

}  // namespace pl
