#pragma once

#include "apps/daemon/core/pipelines/catalogue.h"
#include "apps/daemon/core/reload_queue.h"

namespace pl {

using StreamPtr = std::shared_ptr<LiveStream>;

/// The daemon without its transports: pipelines, streams and limits. All calls and all answers are on the
/// event loop. A transport opens a stream here, and attaches a StreamClient to it.
class Hub {
 public:
  Hub(EventLoop& loop, const ServeOptions& options, const MemoryBudget& memory);

  Catalogue& catalogue() { return catalogue_; }
  Metrics& metrics() { return services_.metrics; }
  const MemoryBudget& memory() const { return services_.memory; }
  /// Null without --state.
  Checkpoints* checkpoints() { return services_.checkpoints.get(); }
  const std::map<Index, StreamPtr>& streams() const { return streams_; }

  /// The stream with this key, from memory or from its checkpoint, or else a new one. The answer may come at
  /// once or later. `done` should attach a client.
  void open(const StreamRequest& request, const std::function<void(const StreamPtr&)>& done,
            const OnRefusal& refused);

  /// Loads or replaces a pipeline. `done` is called once each of its streams has warmed the new plan, or is
  /// known to stay on the old.
  void load(const std::string& name, PipelineSource source,
            const std::function<void(Catalogue::Outcome)>& done, const OnRefusal& refused);

  Index count_stuck_workers() const { return services_.workers.count_stuck(); }
  /// Brings the metrics' gauges up to date.
  void measure();

  /// Opens no more streams, and has the others leave as `LiveStream::leave` says.
  void shut_down(bool at_once);
  bool is_shutting_down() const { return is_shutting_down_; }
  /// Whether a keyed stream had to go without its checkpoint.
  bool has_lost_state() const { return services_.has_lost_state; }

 private:
  using Key = std::pair<std::string, std::string>;

  /// A copy, since a stream may go while it is being visited.
  std::vector<StreamPtr> list_streams() const;
  StreamPtr find_keyed(const StreamRequest& request) const;
  void check_room(const Plan& plan) const;
  StreamPtr add(const StreamRequest& request, const ServedPtr& served, StreamStart start);
  void warm_up(StreamStart start, const std::function<void(StreamStart)>& done, const OnRefusal& refused);
  void forget(const LiveStream& stream);
  void follow_catalogue(const StreamPtr& stream, const ReloadTicket& ticket);
  void share_out_memory();
  void tick();

  EventLoop& loop_;
  std::map<Index, StreamPtr> streams_;
  std::map<Key, StreamPtr> keyed_;
  std::map<Index, Reservation> reservations_;
  /// What the streams' queues hold beyond their least size.
  Reservation long_queues_;
  Index last_id_ = 0;
  bool is_shutting_down_ = false;
  ReloadQueue reloads_;
  Catalogue catalogue_;
  /// Last, so that its threads stop first.
  Services services_;
};

}  // namespace pl
