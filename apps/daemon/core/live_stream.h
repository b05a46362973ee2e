#pragma once

#include "apps/daemon/core/condition.h"
#include "apps/daemon/core/disk/checkpoint_status.h"
#include "apps/daemon/core/services.h"
#include "apps/daemon/core/stream_reload.h"
#include "apps/daemon/core/work/usage.h"

namespace pl {

struct StreamRequest {
  std::string pipeline;
  /// A stream with a key outlives its client, and with --state the daemon.
  std::string key;
  /// If the input's rate may differ from the pipeline's.
  std::optional<Resampling> resampling;
  /// What /v1/streams calls the transport.
  std::string source;
  /// An idle stream that cannot be saved is flushed, where otherwise its client would only be dismissed.
  bool flushes_when_idle = false;
  /// The daemon itself feeds the stream, so no other client may take its key.
  bool is_exclusive = false;
};

/// One signal going through the daemon: its queues, its client, and what it needs next from the workers. All
/// calls are on the event loop.
class LiveStream : public std::enable_shared_from_this<LiveStream> {
 public:
  LiveStream(Services& services, Index id, StreamRequest request, ServedPtr served, StreamStart start);

  // For a client.

  /// Takes the place of any other client. Nothing is delivered before the next `advance`. `received` says how
  /// many frames the client has of the first outputs, if it knows.
  void attach(std::shared_ptr<StreamClient> client, const std::vector<Frames>& received = {});
  /// The client has gone. A stream without a key goes with it, once its queued input is recorded.
  void detach();
  /// Sends the client a last message, and detaches it.
  void dismiss(const Refusal& refusal);
  /// A client that finds no room should write no more until `on_room`.
  bool has_room() const;
  /// The bytes may be cut anywhere.
  void write(std::string_view bytes, ElementType type);
  /// Takes effect after all the frames that have been written.
  void set(std::string name, double value, Frames ramp);
  void flush();
  /// Puts a fault that is not fatal among the client's messages.
  void complain(const Refusal& refusal);
  /// Delivers what the client has room for, and starts whatever can be started.
  void advance();
  /// What a client keeps with the stream, and so in its checkpoints.
  SavedState::Record& memo() { return memo_; }
  /// The same, for its place in a log of its input. An edit calls for a checkpoint, even if no frame came.
  const SavedState::Record& bookmark() const { return bookmark_; }
  SavedState::Record& edit_bookmark();

  void watch(std::shared_ptr<StreamClient> observer) { observers_.push_back(std::move(observer)); }
  void unwatch(const StreamClient* observer);

  // For reports.

  Index id() const { return id_; }
  const StreamRequest& request() const { return request_; }
  const ServedPtr& served() const { return served_; }
  const Inbox& inbox() const { return inbox_; }
  const Outbox& outbox() const { return outbox_; }
  const Usage& usage() const { return usage_; }
  const Condition& condition() const { return condition_; }
  /// The input frames that have been processed.
  Frames position() const { return progress_.position; }
  const std::vector<GraphParameter>& parameters() const { return progress_.parameters; }
  /// The values that were `set`.
  const Settings& settings() const { return progress_.settings; }
  bool has_client() const { return client_ != nullptr; }
  bool is_recording() const { return recording_ != nullptr; }
  bool is_flushed() const { return inbox_.is_flushed(); }
  bool is_reloading() const { return !reload_.is_idle(); }
  /// "stream 7 (amp, key 'left')"
  std::string title() const;

  // For the hub.

  /// Moves to another revision if it can follow this one, and otherwise stays.
  void move_to(ReloadOrder order);
  void check_timeouts(Moment time);
  /// Since when it has waited for a periodic checkpoint, if it has.
  std::optional<Moment> unsaved_since() const;
  void checkpoint();
  /// Takes no more input, processes what it has, and is then saved or flushed. With `at_once` it waits
  /// neither for its queued input nor for its client.
  void leave(const Refusal& why, bool at_once);

 private:
  /// A copy of what reports need from the stream, which a worker may have at any time.
  struct Progress {
    Frames position = 0;
    std::vector<GraphParameter> parameters;
    Settings settings;
  };

  /// The stream is on its way out of memory.
  struct Departure {
    enum class Stage {
      Draining,  ///< It processes its queued input, and waits for its client to read the results.
      Hurrying,  ///< It waits only for its checkpoint.
      Gone,
    };

    Refusal why;
    Stage stage = Stage::Draining;
    /// Whether the daemon flushed the stream, so that the client must not take that for the end of its
    /// signal.
    bool has_flushed = false;
  };

  bool is_saveable() const { return !request_.key.empty() && services_.checkpoints && !is_flushed(); }
  bool is_gone() const { return departure_ && departure_->stage == Departure::Stage::Gone; }
  bool is_hurrying() const { return departure_ && departure_->stage == Departure::Stage::Hurrying; }
  bool is_logged() const { return client_ && client_->keeps_log(); }
  void post(Message message);
  void deliver(bool regardless_of_room);
  void try_to_leave(const Refusal& why);
  void end(const Refusal& why);

  /// Whether input waits, and there is room for its results.
  bool has_orders() const;
  Frames turn_allowance() const;
  void start_turn();
  void finish_turn(Turn& turn);
  void share_input(const Turn& turn);
  void post_result(Message message);
  void note_parameters();
  void begin_recording(std::optional<SavedState> state);
  void warm_successor(std::shared_ptr<const Plan> plan, SavedState saved);
  void write_checkpoint(SavedState saved);

  Services& services_;
  Index id_;
  StreamRequest request_;
  ServedPtr served_;

  /// A worker's, while there is a turn.
  ReloadableStream stream_;
  std::optional<Turn> turn_;
  Progress progress_;
  Usage usage_;
  Condition condition_{stream_};

  Inbox inbox_;
  Outbox outbox_;
  SavedState::Record memo_;
  SavedState::Record bookmark_;
  std::shared_ptr<StreamClient> client_;
  std::vector<std::shared_ptr<StreamClient>> observers_;
  std::shared_ptr<StreamRecording> recording_;

  StreamReload reload_;
  CheckpointStatus checkpoint_;
  std::optional<Departure> departure_;
};

}  // namespace pl
