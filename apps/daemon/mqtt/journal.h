#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "api/os/descriptor.h"
#include "engine/shape.h"

namespace pl {

/// One fact in the journal. The kind says what the other members hold.
struct JournalEntry {
  enum class Kind : std::uint8_t {
    /// A message from the broker, on the topic `subject`. `first` is its arrival in nanoseconds, and `second`
    /// its packet id.
    Input = 1,
    /// The input with the number `first` was refused.
    Refused = 2,
    /// A message for the broker, on the topic `subject`. `first` is 1 if it is to be retained.
    Result = 3,
    /// The broker has answered every result before the number `first`.
    Confirmed = 4,

    // In the rest, `subject` is NAME/KEY.

    /// The signal that began with input `first` has published output `third` up to frame `second`.
    Published = 5,
    /// The key's checkpoint covers its input up to the number `first`.
    Saved = 6,
    /// The key's signal ended with input `first`. `payload` has what the next stream inherits: settings, and
    /// in its last `second` bytes the state of a memo.
    Ended = 7,
    /// The checkpoint of the signal that ended is off the disk.
    Removed = 8,
    /// The signal that began with input `first` has published an alarm's onset or end, whose `alarm_order` is
    /// `second`. `third` is the `alarm_id`.
    Alarmed = 9,
  };

  Kind kind;
  std::string_view subject;
  std::string_view payload;
  std::int64_t first = 0;
  std::int64_t second = 0;
  std::int64_t third = 0;
};

/// The write-ahead log of MQTT, in STATE/.mqtt-log/. It lets a daemon that was killed carry on as if it had
/// only paused. Three rules make that so:
///
/// 1. Input is written here before the broker gets its acknowledgement.
/// 2. A result is written here before it is sent, and before a checkpoint that covers it.
/// 3. An entry stays until a checkpoint covers it, or for a result, until the broker has confirmed it.
///
/// Say a key's messages have the numbers 10, 20 and 30, with 100 frames each. Its checkpoint names 10,
/// results up to frame 200 are in the journal, and the daemon is killed. The next one resumes the checkpoint,
/// and routes 20 and 30 as if they had just come. It drops the results before frame 200, and publishes the
/// rest. So a frame keeps its value even if the pipeline was edited meanwhile.
///
/// Entries are numbered in order. They lie in segments, each named by its first number, so that old ones can
/// be deleted whole. Nothing waits for the disk itself, so a power cut can lose the newest. Any thread may
/// call.
class Journal {
 public:
  using Visitor = std::function<void(Index number, const JournalEntry&)>;

  /// With no folder it keeps nothing, and every number is 0. Throws if the folder cannot be written.
  explicit Journal(const std::filesystem::path& state);

  bool is_enabled() const { return !folder_.empty(); }

  /// The first numbers of the segments that earlier daemons left, in order.
  const std::deque<Index>& inherited() const { return inherited_; }
  bool is_inherited(Index number) const { return number < first_own_; }
  /// A last entry that is cut short was never acted on, and is passed over. False if the segment is damaged.
  bool read(Index segment, const Visitor& visit) const;

  /// Returns its number. It reaches the file with the next `flush`.
  Index append(const JournalEntry& entry);
  Index next_number() const;
  void flush();

  /// Begins a new segment unless the last is empty, and deletes those that hold only entries before `oldest`.
  /// Unless `is_final`, the one that it has just closed stays, as its input may not be acknowledged yet.
  void trim(Index oldest, bool is_final);

  /// Why writing has failed since the last call, if it has. The entries of that flush are lost.
  std::optional<std::string> take_fault();
  bool has_ever_failed() const;

 private:
  std::filesystem::path path_of(Index segment) const;
  void write_buffer();

  std::filesystem::path folder_;
  std::deque<Index> inherited_;
  Index first_own_ = 0;

  /// Held briefly, so that `append` never waits for a write.
  mutable std::mutex buffer_mutex_;
  std::string buffer_;
  Index next_ = 0;
  std::optional<std::string> fault_;
  bool has_ever_failed_ = false;

  /// Taken before the other.
  std::mutex file_mutex_;
  std::string writing_;
  std::deque<Index> segments_;
  Descriptor file_;
  /// The number of the first entry that has not been written.
  Index written_ = 0;
};

}  // namespace pl
