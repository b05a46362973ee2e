#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "apps/io/signal_writer.h"

namespace pl {

/// A segment has begun, or is over.
struct Activity {
  Index output = 0;
  Index channel = 0;
  bool is_active = false;
  /// Where it began or ended, in the output's frames.
  Frames frame = 0;
  /// All of the output's channels that are now active.
  std::vector<Index> channels;
};

/// As JSON. `origin` is the input frame at which the stream began.
std::string format_activity(const Activity& activity, const SignalLayout& output, Frames origin = 0);

/// Tells of each segment's beginning and end, once each and in order.
///
/// It learns of ends from the events, which are exact, and of beginnings from looks at the detector's state
/// now and then. A segment that came and went between two looks is thus still told, by its event. A look may
/// be a little ahead of the events, or behind them.
class Alarms {
 public:
  /// An output and one of its channels.
  using Key = std::pair<Index, Index>;
  /// The frame at which each segment that is going on began.
  using Open = std::map<Key, Frames>;

  void note_event(const Key& key, const Event& segment);
  void note_open(const Open& open);
  /// For a look that is in step with the events: any other segment has been lost, as in a reload, and is
  /// over. `ends` has the next frame of each output.
  void end_others(const Open& open, const std::vector<Frames>& ends);

  const Open& open() const { return open_; }
  std::vector<Activity> take_changes() { return std::exchange(changes_, {}); }

 private:
  void change(const Key& key, bool is_active, Frames frame);

  Open open_;
  /// Where each channel's last segment ended.
  std::map<Key, Frames> ends_;
  std::vector<Activity> changes_;
};

}  // namespace pl
