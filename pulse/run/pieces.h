#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "pulse/run/queued_stream.h"

namespace pl {

/// Whether a piece of a signal, with the receptive field before it, gives what the whole signal gives there.
bool can_be_cut(const Plan& plan);

/// Advances one stream on several threads, by cutting the frames in its queue into pieces.
///
/// The first piece goes on from the stream's own state. Each other one starts in the middle of the signal, by
/// a replay of the receptive field before it. Replayed frames keep their numbers, so every stride and FFT
/// block falls where it would have, and the pieces have the bits of one stream. The last piece's state then
/// becomes the stream's.
///
/// With 1,000 frames in the queue and a receptive field of 100, two threads do 550 frames each. The first
/// pushes frames 0 to 549, and the second replays from 450 and pushes from 550. Cores differ in speed, so a
/// thread that is done takes over the second half of what the slowest has left, as a new piece.
class Pieces {
 public:
  /// The plan has one input, and `can_be_cut`.
  Pieces(const std::shared_ptr<const Plan>& plan, Index most);
  ~Pieces();

  /// The pulses in a piece that is worth its replay.
  static Index usual_pulses(const Plan& plan);

  /// Shares out the first `frames` of the stream's queue, and returns the number of pieces. If there are
  /// any, the caller runs each on whichever thread it likes, and then joins them.
  Index cut(QueuedStream& stream, Frames frames);
  void run(Index piece) noexcept;
  /// Leaves the stream as if it had advanced over those frames, or as far as a fault.
  void join();

 private:
  struct Piece;

  Frames replayed() const { return plan_->receptive_field + 1; }
  Frames shortest_piece() const { return std::max(2 * replayed(), plan_->pulse); }
  Frames shortest_claim() const { return ceil_div(plan_->pulse, 4); }
  const std::byte* input_at(Frames frame) const;
  bool can_begin_at(Frames frame) const;

  void start(Piece& piece);
  void finish(Piece& piece);
  InputChunk claim(Piece& piece);
  Piece* split_longest();

  std::shared_ptr<const Plan> plan_;
  Index most_;

  /// These stay the same from `cut` to `join`.
  QueuedStream* stream_ = nullptr;
  Frames position_ = 0;
  Frames frames_ = 0;
  SavedState past_;
  std::vector<Piece*> first_pieces_;

  /// It guards the two lists, and each piece's `next` and `end`.
  std::mutex mutex_;
  /// In the signal's order.
  std::list<Piece> pieces_;
  /// Each is made when it is first needed, by the thread that needs it.
  std::vector<std::unique_ptr<Stream>> idle_;
};

}  // namespace pl
