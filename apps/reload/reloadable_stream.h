#pragma once

#include <deque>
#include <utility>
#include <variant>

#include "apps/reload/crossfade.h"
#include "apps/reload/resumable_stream.h"

namespace pl {

/// Where a stream passes from one plan to the next.
struct Changeover {
  /// The input frames that had been pushed.
  Frames frame;
  /// For each output: frames before `start` are the old plan's, and those from `end` on the new one's. Events
  /// do not fade. Where the old plan could not run on, the frames between are the new one's, not yet warm.
  std::vector<Crossfade> outputs;
};

/// A stream that can move to another plan with no gap in its frames or their numbers. It allocates, so it is
/// for a server's workers and not for a sound card's callback.
///
/// Each round is `begin_round`, any of `set`, `write` and `flush`, then `list_due` and an advance of those
/// streams until there are none, then `collect`.
///
/// A reload resumes the stream's own saved state on the new plan, just as a restart does from a checkpoint:
/// 1. `save`, and `expect_successor`. From here on the input is also kept for the successor.
/// 2. Any thread makes a ResumableStream from that state and warms it up, while the rounds go on.
/// 3. `adopt` it. It catches up, and runs beside the old plan until it is warm.
/// 4. The next input begins a crossfade, at whose end the old plan is dropped.
class ReloadableStream {
 public:
  /// An output's frames from number `start` on.
  struct Output {
    Frames start = 0;
    FrameBlock frames;
  };

  explicit ReloadableStream(const std::shared_ptr<const Plan>& plan);
  /// As in ResumableStream. No round may begin until `warm_up` has returned true.
  ReloadableStream(const std::shared_ptr<const Plan>& plan, SavedState saved);
  bool needs_warm_up() const { return current_->needs_warm_up(); }
  bool warm_up(double seconds);

  /// The stream whose output is used: the old one until a fade is over.
  const ResumableStream& current() const { return *current_; }
  const std::shared_ptr<const Plan>& plan() const { return current_->state().shared_plan(); }
  Frames position() const { return current_->position(); }
  /// The frames that have been collected from each output.
  const std::vector<Frames>& collected() const { return collected_; }
  bool is_flushed() const { return is_flushed_; }
  bool is_fading() const { return fade_.has_value(); }
  /// Whether the whole tail has been computed, or a fault has stopped the stream.
  bool is_finished() const { return (!fade_ && current_->is_finished()) || incidents().fault; }
  /// Those of all the plans whose output has been used.
  Incidents incidents() const;

  /// In this round, a flush runs for about `frames` of the first input, and a successor for twice as many.
  void begin_round(Frames frames);
  /// The value holds in later plans too. False if there is no such parameter.
  bool set(const std::string& name, double value, Frames ramp);
  void write(const InputBlock& block);
  /// Ends the input, and gives up a reload that has not begun to fade. The tail may take many rounds.
  void flush();
  /// Adds the streams that have work left in this round, each with room for its results.
  void list_due(std::vector<QueuedStream*>& due);
  /// The new frames of each output.
  std::vector<Output> collect();
  /// Says once that a changeover has begun.
  std::optional<Changeover> take_changeover() { return std::exchange(untold_, std::nullopt); }

  /// Not while fading.
  SavedState save() { return current_->save_resumable(collected_); }
  void expect_successor(std::shared_ptr<const Plan> plan);
  void adopt(std::unique_ptr<ResumableStream> successor) { successor_ = std::move(successor); }
  /// Forgets a reload. Not while fading.
  void abandon_successor();
  /// The frames of input that the successor has yet to be given.
  Frames backlog() const { return backlog_frames_; }
  bool is_catching_up() const { return successor_ && backlog_frames_ > 0; }
  /// Whether there is a successor that has caught up and is warm.
  bool is_successor_ready() const;
  /// Ends a fade at once, or changes over without one. A successor must have caught up.
  void cut_over();

 private:
  struct Change {
    std::string name;
    double value;
    Frames ramp;
  };

  void feed_successor();
  void add_if_due(ResumableStream& stream, bool flushes, std::vector<QueuedStream*>& due) const;
  Changeover changeover_over(Frames length) const;
  Output collect_plain(Index output) const;
  Output collect_fading(Index output, const Crossfade& fade) const;
  void promote_successor();

  std::unique_ptr<ResumableStream> current_;
  std::vector<Frames> collected_;
  bool is_flushed_ = false;
  /// Only the counts, since a node's name goes with its plan.
  Incidents earlier_incidents_;

  /// The new plan, from step 1 of a reload, and its stream, from step 3.
  std::shared_ptr<const Plan> next_plan_;
  std::unique_ptr<ResumableStream> successor_;
  std::deque<std::variant<InputBlock, Change>> backlog_;
  Frames backlog_frames_ = 0;
  std::optional<Changeover> fade_;
  std::optional<Changeover> untold_;

  /// What is left of this round's allowances.
  Frames flush_frames_ = 0;
  Frames catch_up_frames_ = 0;
};

}  // namespace pl
