#include "apps/daemon/mqtt/bookmark.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "apps/io/text.h"

namespace pl {
namespace {

void note_removal(Journal& journal, Checkpoints& checkpoints, const std::string& subject) {
  // A later checkpoint of this key is asked for only after this answer, so it is never taken for the stale
  // one.
  checkpoints.after_writes([] {},
                           [&journal, subject] {
                             journal.append({JournalEntry::Kind::Removed, subject});
                           });
}

Index alarm_id(const Activity& activity) { return activity.output << 32 | activity.channel; }

/// It rises with each change of one alarm, of which the next may begin at the frame where the last ended.
Index alarm_order(const Activity& activity) { return 2 * activity.frame + (activity.is_active ? 1 : 0); }

}  // namespace

Bookmark::Bookmark(Journal& journal, Recovery& recovery, Checkpoints* checkpoints, const Address& address)
    : journal_(journal), checkpoints_(checkpoints), address_(address), subject_(journal_subject(address)) {
  const auto found = recovery.keys().find(address);
  if (found == recovery.keys().end()) return;
  history_ = found->second;
  found->second.inheritance = {};
}

Settings Bookmark::take_inheritance(LiveStream& stream) {
  const Inheritance left = std::exchange(history_.inheritance, {});
  if (!stream.bookmark().state.empty()) return {};
  if (!left.memo.empty() && stream.inbox().position() == 0) stream.memo().state = left.memo;
  return left.settings.empty() ? Settings{} : nlohmann::json::parse(left.settings).get<Settings>();
}

bool Bookmark::is_covered(Index input, const LiveStream& stream) const {
  return journal_.is_inherited(input) && input <= stream.bookmark().count;
}

void Bookmark::begin_input(Index input, LiveStream& stream) {
  if (!journal_.is_enabled()) return;
  keep(input);
  if (stream.bookmark().state.empty()) stream.edit_bookmark().state = std::to_string(input);
  signal_ = parse_all<Index>(stream.bookmark().state).value_or(0);
}

void Bookmark::end_input(Index input, LiveStream& stream) {
  if (!journal_.is_enabled()) return;
  last_input_ = input;
  SavedState::Record& record = stream.edit_bookmark();
  if (!is_covered(input, stream)) record.count = input;
}

void Bookmark::attach(const LiveStream& stream) {
  signal_ = parse_all<Index>(stream.bookmark().state).value_or(0);
}

void Bookmark::keep(Index entry) {
  oldest_needed_ = std::min(oldest_needed_.value_or(entry), entry);
  oldest_after_checkpoint_ = std::min(oldest_after_checkpoint_.value_or(entry), entry);
}

std::optional<OutputBlock> Bookmark::unpublished(const OutputBlock& block) const {
  const auto found = history_.published.find(block.output);
  if (found == history_.published.end() || history_.signal != signal_ || found->second <= block.start)
    return block;
  const Frames start = found->second;
  if (start >= block.end) return std::nullopt;
  OutputBlock rest = block;
  rest.start = start;
  if (block.events.empty()) {
    rest.frames = block.frames.slice(start - block.start, block.end - block.start);
    return rest;
  }
  std::erase_if(rest.events, [&](const ReportedEvent& event) { return event.at < start; });
  return rest.events.empty() ? std::nullopt : std::optional(std::move(rest));
}

void Bookmark::note_published(const OutputBlock& block) {
  if (journal_.is_enabled())
    keep(journal_.append({JournalEntry::Kind::Published, subject_, {}, signal_, block.end, block.output}));
}

bool Bookmark::was_published(const Activity& activity) const {
  const auto found = history_.alarms.find(alarm_id(activity));
  return found != history_.alarms.end() && history_.signal == signal_ &&
         alarm_order(activity) <= found->second;
}

void Bookmark::note_published(const Activity& activity) {
  if (journal_.is_enabled())
    keep(journal_.append(
        {JournalEntry::Kind::Alarmed, subject_, {}, signal_, alarm_order(activity), alarm_id(activity)}));
}

Task Bookmark::note_checkpoint(const LiveStream& stream) {
  journal_.flush();
  // Results that wait in a checkpoint come out only when the stream opens, which a replay makes it do.
  if (!stream.outbox().is_empty()) return [] {};
  oldest_after_checkpoint_.reset();
  return [this, signal = signal_, covered = last_input_] {
    if (signal != signal_) return;  // The signal has ended meanwhile.
    journal_.append({JournalEntry::Kind::Saved, subject_, {}, covered});
    oldest_needed_ = oldest_after_checkpoint_;
  };
}

void Bookmark::note_end(const Settings& settings, std::string_view memo) {
  if (!journal_.is_enabled()) return;
  const std::string payload = (settings.empty() ? "" : nlohmann::json(settings).dump()).append(memo);
  journal_.append({JournalEntry::Kind::Ended, subject_, payload, last_input_, std::ssize(memo)});
  // Without this entry, a replay that found no checkpoint would begin a new signal in mid-stream.
  journal_.flush();
  checkpoints_->remove(address_.pipeline, address_.key);
  note_removal(journal_, *checkpoints_, subject_);
  // One message may begin several streams, which then have the same number.
  history_ = {};
  signal_ = 0;
  oldest_needed_ = oldest_after_checkpoint_ = std::nullopt;
}

void Bookmark::note_loss() {
  journal_.append({JournalEntry::Kind::Saved, subject_, {}, last_input_});
  oldest_needed_ = oldest_after_checkpoint_ = std::nullopt;
}

void remove_stale_checkpoints(Journal& journal, Recovery& recovery, Checkpoints& checkpoints) {
  for (const auto& [address, history] : recovery.keys()) {
    if (!history.has_stale_checkpoint) continue;
    checkpoints.remove(address.pipeline, address.key);
    note_removal(journal, checkpoints, journal_subject(address));
  }
}

}  // namespace pl
