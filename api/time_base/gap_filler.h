#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "api/time_base/archive.h"

namespace pl {

/// What stands in for missing data: a line between its neighbours, zeros, the frame before, or nothing.
enum class GapPolicy { Bridge, Zeros, Hold, Reset };

const std::vector<std::string>& gap_policy_names();
/// Throws an Error for any other name.
GapPolicy find_gap_policy(std::string_view name);

struct GapRule {
  GapPolicy policy = GapPolicy::Bridge;
  /// A gap of more frames always ends the stream.
  std::optional<Frames> longest;

  /// By default 10 seconds of frames.
  Frames longest_at(std::optional<double> rate) const;
};

struct Gap {
  Frames frame = 0;
  Frames missing = 0;
  /// What was done about it.
  GapPolicy policy = GapPolicy::Bridge;
};

/// Makes a whole, finite signal of numbered frames, among which some are missing and some hold NaNs.
///
/// The signal comes in *parts*. Within a part every number has a frame. A gap that is too long to fill lies
/// between two parts, and costs nothing however long it is: the caller ends its stream there and begins
/// another.
///
/// A NaN is a gap in one channel. To bridge it, its frame and those after it wait for that channel's next
/// finite value. If that has not come within the longest gap, the last one is held.
class GapFiller {
 public:
  GapFiller(Index width, GapPolicy policy, Frames longest_gap);

  /// Within a part, numbers must rise.
  void add(Frames number, std::span<const double> frame);
  /// The same for several that follow each other, and faster.
  void add_run(Frames number, std::span<const double> frames);
  /// Lets go of the frames that wait. The next frame, whatever its number, begins another part.
  void end_part();
  /// The number after the last that was added to this part.
  std::optional<Frames> end() const { return is_open_ ? std::optional(end_) : std::nullopt; }

  /// The number of the next frame that `take` gives, if one is ready, and whether it begins a part.
  std::optional<Frames> ready() const;
  bool begins_part() const { return !ready_.empty() && ready_.front().begins_part; }
  /// Appends up to `most` frames of one part, and returns how many.
  Frames take(std::vector<double>& values, Frames most);

  std::vector<Gap> take_gaps() { return std::exchange(gaps_, {}); }
  /// The values so far that were not finite.
  Index non_finite_count() const { return non_finite_; }

  /// Frames that are ready are not saved, so take them first.
  void exchange(Archive& archive);

 private:
  struct Row {
    Frames number = 0;
    std::vector<double> values;
  };
  /// Consecutive frames. The `missing` before them are made only as they are taken, from `before` and these.
  struct Run {
    Frames start = 0;
    std::vector<double> values;
    bool begins_part = false;
    Frames missing = 0;
    std::vector<double> before;
    /// The frames that have been taken, counting the missing ones.
    Frames taken = 0;
  };

  void note_gap(Frames from, Frames to, bool resets);
  void open_part(Frames number);
  void fill_channel(Index channel, Frames number, double value);
  void release(Frames number, std::span<const double> frame);
  void release_whole_rows();
  double stand_in(double before, double after, double share) const;

  Index width_;
  GapPolicy policy_;
  Frames longest_gap_;

  bool is_open_ = false;
  Frames first_ = 0;
  Frames end_ = 0;
  /// The number after the last frame that had any finite value.
  Frames known_end_ = 0;
  /// Each channel's last finite value, or NaN, and the number of its frame.
  std::vector<double> anchors_;
  std::vector<Frames> anchor_numbers_;
  std::deque<Row> waiting_;
  /// The last frame of this part that became ready. It has no values if there is none.
  Row released_;

  std::deque<Run> ready_;
  std::vector<Gap> gaps_;
  Index non_finite_ = 0;
};

}  // namespace pl
