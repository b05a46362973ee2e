#include "apps/daemon/mqtt/recovery.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/daemon/log.h"

namespace pl {

Recovery::Recovery(const Journal& journal) : journal_(journal), unread_(journal.inherited()) {
  for (const Index segment : unread_) {
    if (journal.read(segment, [this](Index number, const JournalEntry& entry) { note(number, entry); }))
      continue;
    log_error(fmt::format(
        "the MQTT log {:020}.log is damaged, and its messages from there on are lost; check the disk",
        segment));
  }
}

KeyHistory& Recovery::history(std::string_view subject) {
  const std::size_t slash = subject.find('/');
  return keys_[{std::string(subject.substr(0, slash)), std::string(subject.substr(slash + 1))}];
}

void Recovery::note(Index number, const JournalEntry& entry) {
  using Kind = JournalEntry::Kind;
  switch (entry.kind) {
    case Kind::Input:
      redeliveries_.note(static_cast<std::uint16_t>(entry.second), entry.subject, entry.payload);
      break;
    case Kind::Refused: refused_.insert(entry.first); break;
    case Kind::Result:
      results_.push_back({.topic = std::string(entry.subject),
                          .payload = std::string(entry.payload),
                          .is_retained = entry.first == 1,
                          .entry = number});
      break;
    case Kind::Confirmed:
      while (!results_.empty() && results_.front().entry < entry.first) results_.pop_front();
      break;
    case Kind::Published:
    case Kind::Alarmed: {
      KeyHistory& key = history(entry.subject);
      if (std::exchange(key.signal, entry.first) != entry.first) key.published = key.alarms = {};
      (entry.kind == Kind::Published ? key.published : key.alarms)[entry.third] = entry.second;
      break;
    }
    case Kind::Saved: {
      KeyHistory& key = history(entry.subject);
      key.done = std::max(key.done, entry.first);
      key.inheritance = {};
      break;
    }
    case Kind::Ended: {
      KeyHistory& key = history(entry.subject);
      const auto memo =
          static_cast<std::size_t>(std::max<Index>(std::ssize(entry.payload) - entry.second, 0));
      key = {.done = std::max(key.done, entry.first),
             .inheritance = {std::string(entry.payload.substr(0, memo)),
                             std::string(entry.payload.substr(memo))},
             .has_stale_checkpoint = true};
      break;
    }
    case Kind::Removed: history(entry.subject).has_stale_checkpoint = false; break;
  }
}

std::vector<Publication> Recovery::take_input(Index most) {
  if (input_.empty() && !unread_.empty()) {
    const Index segment = unread_.front();
    unread_.pop_front();
    journal_.read(segment, [this](Index number, const JournalEntry& entry) {
      if (entry.kind != JournalEntry::Kind::Input || refused_.erase(number) > 0) return;
      using Clock = std::chrono::system_clock;
      const auto arrival = std::chrono::duration_cast<Clock::duration>(std::chrono::nanoseconds(entry.first));
      input_.push_back({.topic = std::string(entry.subject),
                        .payload = std::string(entry.payload),
                        .arrival = Clock::time_point(arrival),
                        .entry = number});
    });
  }
  std::vector<Publication> taken;
  for (; !input_.empty() && std::ssize(taken) < most; input_.pop_front())
    taken.push_back(std::move(input_.front()));
  return taken;
}

bool Recovery::is_done(const Address& address, Index number) const {
  if (!journal_.is_inherited(number)) return false;
  const auto found = keys_.find(address);
  return found != keys_.end() && number <= found->second.done;
}

std::optional<Index> Recovery::next_input() const {
  if (!input_.empty()) return input_.front().entry;
  return unread_.empty() ? std::nullopt : std::optional(unread_.front());
}

}  // namespace pl
