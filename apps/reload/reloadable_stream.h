#pragma once

#include <map>
#include <utility>

#include "apps/reload/succession.h"

namespace pl {

/// Where a stream passes from one plan to the next.
struct Changeover {
  struct Fade {
    /// Frames before `start` are the old plan's, and those from `end` on the new one's. Events do not fade.
    Frames start;
    Frames end;
  };

  /// The input frames that had been pushed.
  Frames frame;
  std::vector<Fade> outputs;
};

/// A stream that can move to another plan with no gap in its frames or their numbers. It allocates, so it is
/// for a server's workers and not for a sound card's callback.
///
/// Each round is `offer`, then `push_legs` on the legs that it returns, then `collect`. A reload is
/// `prepare`, `Warmup::run` on any thread while the rounds go on, and `adopt`. Both plans then run until the
/// new one has caught up and has had its lead-in, and through a crossfade.
class ReloadableStream {
 public:
  struct Block {
    Frames start = 0;
    Frames count = 0;
    std::string bytes;
  };

  explicit ReloadableStream(const std::shared_ptr<const Plan>& plan);
  /// Carries on exactly, or if another pipeline saved the state, warms this one from the recent input. Throws
  /// an Error if this one cannot follow that.
  ReloadableStream(const std::shared_ptr<const Plan>& plan, const SavedState& saved);

  /// The leg in charge: the old one until a fade is over.
  Leg& leg() { return *current_; }
  Frames position() const { return recent_.end(); }
  /// The frames that have been collected from each output.
  const std::vector<Frames>& collected() const { return collected_; }
  bool is_fading() const { return fade_.has_value(); }

  /// The value holds in later plans too. False if there is no such parameter.
  bool set(const std::string& name, double value, Frames ramp);

  /// Takes the bytes of each input, in whole groups. `last` flushes.
  std::vector<Leg*> offer(std::span<const std::string> inputs, bool last);
  /// The new frames of each output.
  std::vector<Block> collect();
  /// Says once that a changeover has begun.
  std::optional<Changeover> take_changeover() { return std::exchange(news_, std::nullopt); }

  /// Drops any successor that is waiting. Not while fading.
  Warmup prepare(const std::shared_ptr<const Plan>& plan);
  void adopt(std::unique_ptr<Leg> successor);
  /// Forgets a reload that has not begun to fade.
  void abandon_successor();
  /// Ends a fade at once. The next `collect` has all that the new plan has produced.
  void cut_fade();

  /// Not while fading. It also suits StreamState::restore, which counts frames from the leg's origin.
  SavedState save();

 private:
  Warmup make_warmup(const std::shared_ptr<const Plan>& plan, Frames origin) const;
  void apply_choices(Leg& leg) const;
  void begin_fade(Frames length);
  Block collect_fading(Index output);

  std::unique_ptr<Leg> current_;
  std::unique_ptr<Leg> successor_;
  RecentInput recent_;
  Frames frames_to_keep_;
  /// While a successor is away warming, the input that it will need next.
  std::optional<Frames> pinned_;
  std::vector<Frames> collected_;
  std::map<std::string, double> choices_;
  std::optional<Changeover> fade_;
  std::optional<Changeover> news_;
};

}  // namespace pl
