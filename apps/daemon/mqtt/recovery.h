#pragma once

#include <map>
#include <set>
#include <vector>

#include "apps/daemon/mqtt/broker/redeliveries.h"
#include "apps/daemon/mqtt/journal.h"
#include "apps/daemon/mqtt/publication.h"
#include "engine/op.h"

namespace pl {

/// NAME/KEY, as the journal has it.
inline std::string journal_subject(const Address& address) { return address.pipeline + "/" + address.key; }

/// What a stream that the daemon ends leaves for the key's next.
struct Inheritance {
  /// As Bookmark wrote them.
  std::string settings;
  /// The state of its memo, if the sensor's clock goes on, as it does across a long gap.
  std::string memo;
};

/// What the last daemon had done with one key.
struct KeyHistory {
  /// Input up to this number needs no replay.
  Index done = 0;
  /// The input with which the open signal began, and by output, the frame up to which it was published.
  Index signal = 0;
  std::map<Index, Frames> published;
  /// By `alarm_id`, the `alarm_order` of the last that was published.
  std::map<Index, Index> alarms;
  Inheritance inheritance;
  /// The signal had ended, but its checkpoint may still be on disk.
  bool has_stale_checkpoint = false;
};

/// What a journal says was left undone. The input may be far more than fits in memory, so it is read a
/// segment at a time.
class Recovery {
 public:
  explicit Recovery(const Journal& journal);

  std::map<Address, KeyHistory>& keys() { return keys_; }
  /// The results that the broker had not confirmed, in order.
  std::deque<Publication> take_results() { return std::exchange(results_, {}); }
  Redeliveries take_redeliveries() { return std::move(redeliveries_); }

  /// The next input to replay, without what was refused. It may be none though more is to come.
  std::vector<Publication> take_input(Index most);
  /// Whether a checkpoint covers this input, or its signal has ended.
  bool is_done(const Address& address, Index number) const;
  /// The number of the first input that is still to be taken, or less. Nothing once all are taken.
  std::optional<Index> next_input() const;

 private:
  void note(Index number, const JournalEntry& entry);
  KeyHistory& history(std::string_view subject);

  const Journal& journal_;
  std::map<Address, KeyHistory> keys_;
  std::set<Index> refused_;
  std::deque<Publication> results_;
  Redeliveries redeliveries_;
  std::deque<Index> unread_;
  std::deque<Publication> input_;
};

}  // namespace pl
