#include "pulse/run/pieces.h"

#include <algorithm>
#include <exception>
#include <utility>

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

/// Its frames count from the front of the stream's queue. Those before `next` have been claimed.
struct Pieces::Piece {
  Frames begin = 0;
  Frames next = 0;
  Frames end = 0;
  /// Once the piece is done, this is kept only if the stream is to go on from its state.
  std::unique_ptr<Stream> stream;

  Frames consumed = 0;
  std::vector<FrameQueue> outputs;
  Incidents incidents;
  std::int64_t non_finite = 0;
  std::exception_ptr failure;
};

Pieces::Pieces(const std::shared_ptr<const Plan>& plan, Index most) : plan_(plan), most_(most) {}
Pieces::~Pieces() = default;

Index Pieces::usual_pulses(const Plan& plan) {
  // Sixteen receptive fields waste 6% on the replay. A heavy model settles for four, to heed Ctrl-C sooner.
  constexpr double kMostMacs = 2e10;
  const Index replayed = ceil_div(plan.receptive_field + 1, plan.pulse);
  const auto affordable = static_cast<Index>(kMostMacs / (plan.macs_per_pulse() + 1));
  return std::clamp(affordable, 4 * replayed, 16 * replayed);
}

const std::byte* Pieces::input_at(Frames frame) const {
  const FrameQueue& queue = stream_->input(0);
  return queue.front() + frame * queue.frame_bytes();
}

/// What stands in for a NaN may be older than the receptive field.
bool Pieces::can_begin_at(Frames frame) const {
  const Port& port = plan_->inputs.front();
  return !port.holds_last_finite() || are_finite(input_at(frame - replayed()), replayed(), port.type);
}

Index Pieces::cut(QueuedStream& stream, Frames frames) {
  const Index count = std::min(most_, frames / shortest_piece());
  if (count < 2 || stream.is_finished()) return 0;
  stream_ = &stream;
  const auto begin_of = [&](Index piece) {
    return piece == 0 ? 0 : replayed() + (frames - replayed()) * piece / count;
  };
  for (Index i = 1; i < count; ++i) {
    if (!can_begin_at(begin_of(i))) return 0;
  }

  position_ = stream.state().position();
  frames_ = frames;
  // This has the parameters' ramps. The pieces before give the output, and count the NaNs.
  past_ = stream.state().save();
  for (const Port& output : plan_->outputs) past_.records["output/" + output.name].count = INT64_MAX;
  past_.non_finite = 0;
  pieces_.clear();
  first_pieces_.clear();
  for (Index i = 0; i < count; ++i)
    first_pieces_.push_back(&pieces_.emplace_back(Piece{begin_of(i), begin_of(i), begin_of(i + 1)}));
  return count;
}

void Pieces::run(Index piece) noexcept {
  for (Piece* own = first_pieces_[piece]; own != nullptr;) {
    try {
      start(*own);
      finish(*own);
      own = own->incidents.fault ? nullptr : split_longest();
    } catch (...) {
      own->failure = std::current_exception();
      return;
    }
  }
}

/// Gives the piece a stream that stands at its first frame, and room for all its output.
void Pieces::start(Piece& piece) {
  std::unique_lock lock(mutex_);
  const Frames end = piece.end;
  if (!idle_.empty()) {
    piece.stream = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  if (!piece.stream) piece.stream = std::make_unique<Stream>(plan_);

  const std::vector<Count> before = clocks_at(*plan_, position_ + piece.begin);
  const std::vector<Count> after = clocks_at(*plan_, position_ + end);
  for (std::size_t i = 0; i < plan_->outputs.size(); ++i) {
    const Program::Output& output = plan_->program->outputs[i];
    const Frames due = after[output.operand.clock].due - before[output.operand.clock].due;
    piece.outputs.emplace_back(plan_->outputs[i].type.bytes(), due + output.most_frames);
  }

  if (piece.begin == 0) return std::swap(stream_->state(), piece.stream->state());
  SavedState past = past_;
  past.tick = position_ + piece.begin;
  past.records["input/" + plan_->inputs.front().name] = {
      past.tick, std::string(reinterpret_cast<const char*>(input_at(piece.begin - replayed())),
                             reinterpret_cast<const char*>(input_at(piece.begin)))};
  WarmStart(piece.stream->state(), std::move(past)).advance(INT64_MAX);
}

void Pieces::finish(Piece& piece) {
  const StreamState& state = piece.stream->state();
  std::vector<OutputChunk> room(piece.outputs.size());
  for (InputChunk input; !state.incidents().fault && (input = claim(piece)).frames > 0;) {
    for (std::size_t i = 0; i < room.size(); ++i)
      room[i] = {piece.outputs[i].back(), piece.outputs[i].room()};
    piece.stream->push({&input, 1}, room);
    for (std::size_t i = 0; i < room.size(); ++i) piece.outputs[i].push(room[i].produced);
    piece.consumed += input.consumed;
  }
  piece.incidents = state.incidents();
  piece.non_finite = state.non_finite_count();
  const std::lock_guard lock(mutex_);
  if (piece.end < frames_ && !piece.incidents.fault) idle_.push_back(std::move(piece.stream));
}

/// The piece's next frames: few enough to leave the rest for a faster thread, and enough to dwarf the lock.
/// Claims shrink towards the piece's end, so that the threads end together however long a pulse takes.
InputChunk Pieces::claim(Piece& piece) {
  constexpr Index kClaimsAThread = 16;
  const Frames pulses = std::max<Frames>(frames_ / (most_ * kClaimsAThread * plan_->pulse), 1);
  const std::lock_guard lock(mutex_);
  const Frames left = piece.end - piece.next;
  const Frames claimed = std::min(left, std::clamp(left / 3, shortest_claim(), pulses * plan_->pulse));
  const Frames first = std::exchange(piece.next, piece.next + claimed);
  return {input_at(first), piece.next - first};
}

Pieces::Piece* Pieces::split_longest() {
  const std::lock_guard lock(mutex_);
  const auto longest = std::max_element(pieces_.begin(), pieces_.end(), [](const Piece& a, const Piece& b) {
    return a.end - a.next < b.end - b.next;
  });
  const Frames left = longest->end - longest->next;
  const Frames middle = longest->next + left / 2;
  // The new piece saves half of what is left, and costs a replay.
  if (left < 2 * shortest_claim() + 4 * replayed() || !can_begin_at(middle)) return nullptr;
  Piece& piece = *pieces_.insert(std::next(longest), Piece{middle, middle, longest->end});
  longest->end = middle;
  return &piece;
}

void Pieces::join() {
  Incidents incidents;
  std::int64_t non_finite = 0;
  for (Piece& piece : pieces_) {
    if (piece.failure) std::rethrow_exception(piece.failure);
    stream_->input(0).pop(piece.consumed);
    for (Index port = 0; port < std::ssize(piece.outputs); ++port)
      stream_->output(port).append(piece.outputs[port].front(), piece.outputs[port].size());
    incidents.add(piece.incidents);
    non_finite += piece.non_finite;
    if (!piece.stream) continue;
    std::swap(stream_->state(), piece.stream->state());
    idle_.push_back(std::move(piece.stream));
    break;
  }
  const Counters counters(*plan_->program, stream_->state().begin_push());
  counters.header->incidents = incidents;
  counters.header->non_finite = non_finite;
}

}  // namespace pl
