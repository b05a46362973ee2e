#include "pulse/run/pieces.h"

#include <algorithm>
#include <optional>

#include "engine/finite.h"
#include "pulse/run/replay.h"
#include "pulse/run/warm_start.h"

namespace pl {
namespace {

bool are_finite(const std::byte* frames, Frames count, const FrameType& type) {
  return with_type(type.dtype, [&]<class T>(T) {
    return all_finite(reinterpret_cast<const T*>(frames), count * type.size());
  });
}

std::vector<Count> clocks_at(const Plan& plan, Frames tick) {
  return read_saved_clocks(*plan.program, {.tick = tick});
}

}  // namespace

bool can_be_cut(const Plan& plan) {
  return plan.forgets && std::all_of(plan.outputs.begin(), plan.outputs.end(), [](const Port& port) {
           return port.lookahead && port.events == EventKind::None;
         });
}

struct Pieces::Piece {
  explicit Piece(const std::shared_ptr<const Plan>& plan);
  void take(const FrameQueue& queue, Frames position, Frames begin, Frames end);

  Stream stream;
  std::optional<WarmStart> start;
  InputChunk input;
  std::vector<FrameQueue> outputs;
  std::vector<OutputChunk> room;
};

Pieces::Piece::Piece(const std::shared_ptr<const Plan>& plan) : stream(plan), room(plan->outputs.size()) {
  for (const Port& port : plan->outputs) outputs.emplace_back(port.type.bytes(), 0);
}

/// Takes frames [begin, end) of a queue whose first frame has the number `position`.
void Pieces::Piece::take(const FrameQueue& queue, Frames position, Frames begin, Frames end) {
  input = {queue.front() + begin * queue.frame_bytes(), end - begin};
  const std::vector<Count> before = clocks_at(stream.plan(), position + begin);
  const std::vector<Count> after = clocks_at(stream.plan(), position + end);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Program::Output& output = stream.plan().program->outputs[i];
    outputs[i].reserve(after[output.operand.clock].due - before[output.operand.clock].due +
                       output.most_frames);
    room[i] = {outputs[i].back(), outputs[i].room()};
  }
}

Pieces::Pieces(const std::shared_ptr<const Plan>& plan, Index most) : plan_(plan), most_(most) {}
Pieces::~Pieces() = default;

Index Pieces::usual_pulses(const Plan& plan) {
  // Sixteen receptive fields waste 6% on the replay. A heavy model settles for four, to heed Ctrl-C sooner.
  constexpr double kMostMacs = 2e10;
  const Index replayed = ceil_div(plan.receptive_field + 1, plan.pulse);
  const auto affordable = static_cast<Index>(kMostMacs / (plan.macs_per_pulse() + 1));
  return std::clamp(affordable, 4 * replayed, 16 * replayed);
}

Index Pieces::cut(QueuedStream& stream, Frames frames) {
  const Port& port = plan_->inputs.front();
  const FrameQueue& queue = stream.input(0);
  const Frames replayed = plan_->receptive_field + 1;
  const Index count = std::min(most_, frames / std::max(2 * replayed, plan_->pulse));
  if (count < 2 || stream.is_finished()) return 0;
  const auto begin_of = [&](Index piece) {
    return piece == 0 ? 0 : replayed + (frames - replayed) * piece / count;
  };
  const auto past_of = [&](Index piece) {
    return queue.front() + (begin_of(piece) - replayed) * queue.frame_bytes();
  };
  // What stands in for a NaN may be older than the receptive field.
  for (Index i = 1; i < count; ++i) {
    if (port.holds_last_finite() && !are_finite(past_of(i), replayed, port.type)) return 0;
  }

  const Frames position = stream.state().position();
  // This has the parameters' ramps. The pieces before give the output, and count the NaNs.
  SavedState past = stream.state().save();
  for (const Port& output : plan_->outputs) past.records["output/" + output.name].count = INT64_MAX;
  past.non_finite = 0;
  while (std::ssize(pieces_) < count) pieces_.push_back(std::make_unique<Piece>(plan_));
  for (Index i = 0; i < count; ++i) {
    Piece& piece = *pieces_[i];
    piece.take(queue, position, begin_of(i), begin_of(i + 1));
    if (i == 0) continue;
    past.tick = position + begin_of(i);
    past.records["input/" + port.name] = {
        past.tick, std::string(reinterpret_cast<const char*>(past_of(i)), replayed * queue.frame_bytes())};
    piece.start.emplace(piece.stream.state(), past);
  }
  std::swap(stream.state(), pieces_.front()->stream.state());
  return count_ = count;
}

void Pieces::run(Index piece) noexcept {
  Piece& own = *pieces_[piece];
  if (own.start) own.start->advance(INT64_MAX);
  own.start.reset();
  own.stream.push({&own.input, 1}, own.room);
}

void Pieces::join(QueuedStream& stream) {
  Incidents incidents;
  std::int64_t non_finite = 0;
  for (Index i = 0; i < count_ && !incidents.fault; ++i) {
    Piece& piece = *pieces_[i];
    stream.input(0).pop(piece.input.consumed);
    for (Index port = 0; port < std::ssize(piece.room); ++port)
      stream.output(port).append(piece.room[port].data, piece.room[port].produced);
    std::swap(stream.state(), piece.stream.state());
    incidents.add(stream.state().incidents());
    non_finite += stream.state().non_finite_count();
  }
  const Counters counters(*plan_->program, stream.state().begin_push());
  counters.header->incidents = incidents;
  counters.header->non_finite = non_finite;
}

}  // namespace pl
