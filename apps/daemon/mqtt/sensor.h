#pragma once

#include <set>

#include "apps/daemon/core/hub.h"
#include "apps/daemon/mqtt/bookmark.h"
#include "apps/daemon/mqtt/publisher.h"
#include "apps/daemon/mqtt/sensor_signal.h"

namespace pl {

/// What a sensor sends as one frame: that of the only input, or those of all side by side.
FrameType frame_type(const Plan& plan);

/// One key's readings on their way into its stream, which it opens whenever there is none. The stream's memo
/// has the sensor's number for the stream's first frame, the last frame, and as its state the SensorSignal
/// and the number of duplicates in a row, since a slow sensor's stream is saved between each message and the
/// next.
///
/// A stream may also be saved or ended in the middle of a message, as at a long gap. The state is then the
/// signal as it was before that message, and how many frames it has given since. After a crash the message is
/// replayed, and so many frames are passed over.
class Sensor final : public StreamClient, public std::enable_shared_from_this<Sensor> {
 public:
  /// What all sensors share.
  struct Site {
    EventLoop& loop;
    Hub& hub;
    const ServeOptions& options;
    Tally& tally;
    Publisher& publisher;
    Journal& journal;
    Recovery& recovery;
    /// Flushes a stream that is idle, if there is one, and returns it.
    std::function<StreamPtr()> displace_idle;
    /// The readings that wait in all sensors.
    Index waiting_bytes = 0;
    /// Frames that were taken from the broker, and that a hurried shutdown left unprocessed.
    Frames dropped_frames = 0;
    bool is_stopping = false;
    /// The keys that have been reported as silent. They outlast their Sensors.
    std::set<Address> silent;
  };

  Sensor(Site& site, Address address)
      : site_(site),
        address_(std::move(address)),
        bookmark_(site.journal, site.recovery, site.hub.checkpoints(), address_) {}

  /// `served` is the revision for which the reading was parsed, and `entry` its number in the journal.
  void take(Reading reading, ServedPtr served, Index entry);
  /// The members that were chosen from its first object, which later ones must have too.
  const std::vector<std::string>& channels() const { return channels_; }

  /// Applies the idle policy, and tries again what was held up.
  void tick(Moment time);
  /// Delivers results again, now that the publisher has room.
  void resume();
  /// Ends the stream, if there is one and no reading waits for it, and returns it.
  StreamPtr flush();

  bool is_idle(Moment time) const;
  Moment last_heard() const { return last_heard_; }
  bool is_unused() const { return !stream_ && !oldest_needed() && waiting_.empty() && !silent_after_; }

  /// The first entry of the journal that would be needed after a crash.
  std::optional<Index> oldest_needed() const;

  bool keeps_log() const override { return site_.journal.is_enabled(); }
  Task on_checkpoint() override;
  bool has_room() const override { return site_.is_stopping || site_.publisher.has_room(); }
  bool is_patient() const override { return true; }
  bool may_ask_again() const override { return false; }
  void deliver(const Message& message, const Plan& plan) override;
  void on_room() override { wake(); }

 private:
  struct Waiting {
    Reading reading;
    ServedPtr served;
    Index bytes = 0;
    Index entry = 0;
    /// Whether the signal has had it, so that only its frames are left to write.
    bool is_added = false;
  };

  void wake();
  void pump();
  void open();
  /// Ends the signal where the sensor did not ask for that. What it has `set` goes on in the next.
  void restart(LiveStream& stream);
  void refuse(const Refusal& refusal);
  void pop();
  void feed_next(LiveStream& stream);
  void publish(const Message& message, const Plan& plan);
  /// These return true once the reading is dealt with. Otherwise they have only prepared the way for it.
  bool feed(Waiting& item, LiveStream& stream);
  bool place_frames(Waiting& item, LiveStream& stream);
  bool drop_duplicate(const Reading& reading, LiveStream& stream);
  bool write_ready_frames(LiveStream& stream);
  bool end_signal(LiveStream& stream);

  void load_signal(LiveStream& stream);
  /// These two are for between messages.
  void settle();
  void save_signal(LiveStream& stream);
  /// For a stream at this position.
  void write_memo(std::string& state, Frames position);
  void correct_alarms();
  void report_gaps();
  void note_heard(const Reading& reading, const Plan& plan);
  void report_silence(Moment time);

  Site& site_;
  Address address_;
  Bookmark bookmark_;
  StreamPtr stream_;
  std::deque<Waiting> waiting_;
  std::vector<std::string> channels_;
  /// It goes on through the several streams that long gaps make of it.
  std::optional<SensorSignal> signal_;
  /// The signal as it was after the last whole message, the frames that it has given since, and how many of
  /// those the last daemon had written.
  std::string settled_signal_;
  Frames taken_ = 0;
  Frames taken_before_ = 0;
  bool is_between_parts_ = false;
  Index duplicates_ = 0;
  /// The wall-clock time of frame 0, for the results of the present stream.
  std::optional<Timestamp> start_;
  /// So many seconds after its last frames it is silent. Absent once that has been reported, or after a
  /// flush.
  std::optional<double> silent_after_;
  /// Present from a `restart` until the next stream opens.
  std::optional<Settings> inherited_;
  /// The last revision that was compared with the stream's.
  std::weak_ptr<const Served> checked_;
  /// At the limit of streams, the one whose place this will take.
  std::weak_ptr<LiveStream> displaced_;
  Moment last_heard_ = now();
  /// When the run of duplicates began. Absent if that was before the stream was last saved.
  std::optional<Moment> behind_since_;
  /// The stream's position once it has processed all that it was given.
  Frames written_ = 0;
  /// From this position on, the stream has had a message and all that is replayed, so its alarms are current.
  std::optional<Frames> current_from_;
  bool is_opening_ = false;
  bool is_being_saved_ = false;
  /// Whether `pump` is running, or is about to.
  bool is_awake_ = false;
};

}  // namespace pl
