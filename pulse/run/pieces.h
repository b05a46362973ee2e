#pragma once

#include <memory>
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
/// pushes frames 0 to 549, and the second replays from 450 and pushes from 550.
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
  void join(QueuedStream& stream);

 private:
  struct Piece;

  std::shared_ptr<const Plan> plan_;
  Index most_;
  /// Each is made when it is first needed.
  std::vector<std::unique_ptr<Piece>> pieces_;
  Index count_ = 0;
};

}  // namespace pl
