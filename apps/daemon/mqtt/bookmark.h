#pragma once

#include "apps/daemon/core/live_stream.h"
#include "apps/daemon/mqtt/recovery.h"

namespace pl {

/// One key's place in the journal: which input its stream has had, which results have been published, and so
/// which entries are still needed. journal.h explains the whole.
///
/// The stream's bookmark, which is in its checkpoints, has the number of the last input as `count`, and that
/// of the signal's first input as `state`. That one tells a signal from the key's next.
class Bookmark {
 public:
  /// `checkpoints` is null if the journal is not enabled.
  Bookmark(Journal& journal, Recovery& recovery, Checkpoints* checkpoints, const Address& address);

  /// The key's stream has been opened.
  void attach(const LiveStream& stream);
  /// What the last daemon's stream left for this one, if it was killed before this one had a checkpoint.
  /// Returns the settings, and puts the rest in the memo.
  Settings take_inheritance(LiveStream& stream);
  /// Whether this is replayed input that the stream's checkpoint had already taken in.
  bool is_covered(Index input, const LiveStream& stream) const;
  /// The input is about to go into the stream, perhaps in several steps.
  void begin_input(Index input, LiveStream& stream);
  void end_input(Index input, LiveStream& stream);

  /// The part of the block that the last daemon had not published, or nothing if it had published all.
  std::optional<OutputBlock> unpublished(const OutputBlock& block) const;
  void note_published(const OutputBlock& block);
  /// Whether the last daemon had published this, or a later change of the same alarm.
  bool was_published(const Activity& activity) const;
  void note_published(const Activity& activity);

  /// A checkpoint is about to be written. The result is to be called once it has been, while this lives.
  Task note_checkpoint(const LiveStream& stream);
  /// The signal's `end` has been published. This removes its checkpoint. The key's next stream inherits
  /// these.
  void note_end(const Settings& settings, std::string_view memo);
  /// The stream failed, or another client took it. Its input must not be replayed.
  void note_loss();

  std::optional<Index> oldest_needed() const { return oldest_needed_; }

 private:
  void keep(Index entry);

  Journal& journal_;
  Checkpoints* checkpoints_;
  Address address_;
  std::string subject_;
  KeyHistory history_;
  Index signal_ = 0;
  Index last_input_ = 0;
  std::optional<Index> oldest_needed_;
  /// The same, once the checkpoint that is being written is on disk.
  std::optional<Index> oldest_after_checkpoint_;
};

/// Removes the checkpoints of signals that ended just before the last daemon was killed.
void remove_stale_checkpoints(Journal& journal, Recovery& recovery, Checkpoints& checkpoints);

}  // namespace pl
