#include "apps/daemon/mqtt/publisher.h"

#include <fmt/compile.h>

#include <algorithm>
#include <fstream>

#include "apps/daemon/log.h"
#include "apps/daemon/mqtt/broker/frames_message.h"
#include "apps/daemon/mqtt/retained_alarms.h"
#include "apps/daemon/protocol.h"
#include "apps/io/text.h"
#include "apps/net/url.h"
#include "config/file_contents.h"
#include "engine/error.h"
#include "pulse/run/state_file.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

/// Enough to keep the link busy between two visits of the event loop.
constexpr Index kMostSent = 256;
constexpr std::size_t kMostJoinedBytes = 1 << 16;
constexpr std::uintmax_t kMostSetAsideBytes = 16 * kMebibyte;

StartMembers timestamps_of(const Port& port, const Origin& origin) {
  if (!origin.start || !(port.rate > 0)) return nullptr;
  return [start = *origin.start, rate = *port.rate](Frames frame) {
    return fmt::format(R"("timestamp":"{}",)",
                       format_timestamp(start.after(static_cast<double>(frame) / rate)));
  };
}

}  // namespace

Publisher::Publisher(EventLoop& loop, const ServeOptions& options, BrokerSettings broker,
                     std::shared_ptr<Journal> journal, std::deque<Publication> unconfirmed, Tally& tally,
                     Task on_room)
    : prefix_(options.mqtt.prefix),
      folder_(options.state),
      most_bytes_(QueueSizes(options).results),
      journal_(std::move(journal)),
      tally_(tally),
      on_room_(std::move(on_room)),
      link_(loop, std::move(broker), journal_, {}, [this] { take_receipts(); }) {
  for (Publication& publication : unconfirmed) enqueue(std::move(publication));
  if (!folder_.empty()) adopt_spool();
  send_more();
}

std::string Publisher::topic(const Address& address, std::string_view kind) const {
  return fmt::format(FMT_COMPILE("{}/{}/{}/{}"), prefix_, address.pipeline, kind, address.key);
}

std::string Publisher::frames_topic(const Address& address, const Plan& plan, Index output) const {
  const auto is_signal = [](const Port& port) { return port.events == EventKind::None; };
  const bool is_first = std::none_of(plan.outputs.begin(), plan.outputs.begin() + output, is_signal);
  return topic(address, is_first ? "out" : "outputs/" + percent_encoded(plan.outputs[output].name));
}

std::string Publisher::active_topic(const Address& address, const Plan& plan, Index output) const {
  const auto is_segments = [](const Port& port) { return port.events == EventKind::Spans; };
  const bool is_first = std::none_of(plan.outputs.begin(), plan.outputs.begin() + output, is_segments);
  return topic(address,
               is_first ? "active" : "outputs/" + percent_encoded(plan.outputs[output].name) + "/active");
}

std::vector<std::string> Publisher::alarm_filters() const {
  return {prefix_ + "/+/active/#", prefix_ + "/+/outputs/+/active/#"};
}

void Publisher::note_retained(const Publication& publication) {
  std::string_view rest = publication.topic;
  if (!rest.starts_with(prefix_ + "/") || !tells_of_alarm(publication.payload)) return;
  rest.remove_prefix(prefix_.size() + 1);
  const auto take_level = [&] {
    const std::string_view level = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(level.size() + 1, rest.size()));
    return level;
  };
  const std::string_view name = take_level();
  std::string_view kind = take_level();
  if (kind == "outputs" && !take_level().empty()) kind = take_level();
  if (kind == "active")
    unchecked_alarms_[{std::string(name), std::string(rest)}][publication.topic] = publication.payload;
}

void Publisher::correct_alarms(const Address& address, const Plan& plan, const Origin& origin,
                               const Alarms::Open& open, Frames position) {
  auto key = unchecked_alarms_.extract(address);
  if (!key) return;
  for (Index output = 0; output < std::ssize(plan.outputs); ++output) {
    if (plan.outputs[output].events != EventKind::Spans) continue;
    const auto retained = key.mapped().extract(active_topic(address, plan, output));
    if (!retained) continue;
    for (Activity& activity : corrections_of(retained.mapped(), plan, output, open, position))
      publish(address, std::move(activity), plan, origin);
  }
  // These are of outputs that the pipeline no longer has. An empty message deletes a retained one.
  for (const auto& retained : key.mapped()) add(address, {retained.first, "", /*is_retained=*/true});
  send_more();
}

void Publisher::announce(const Address& address, std::string text) {
  add(address, {topic(address, "status"), std::move(text)});
  send_more();
}

void Publisher::publish(const Address& address, const Message& message, const Plan& plan,
                        const Origin& origin) {
  const auto* block = std::get_if<OutputBlock>(&message);
  if (block != nullptr && block->events.empty()) {
    const Port& port = plan.outputs[block->output];
    const Frames offset = port.ratio.ceil_of(origin.frame);
    add_frames(address, frames_topic(address, plan, block->output), offset + block->start,
               offset + block->end, timestamps_of(port, origin), format_frames(*block, plan));
  } else if (const auto* activity = std::get_if<Activity>(&message)) {
    Publication alarm{active_topic(address, plan, activity->output),
                      format_message(message, plan, origin).front(), /*is_retained=*/true};
    if (const auto key = unchecked_alarms_.find(address); key != unchecked_alarms_.end())
      key->second[alarm.topic] = alarm.payload;
    add(address, std::move(alarm));
  } else {
    const char* kind = block != nullptr                           ? "events"
                       : std::holds_alternative<Problem>(message) ? "errors"
                                                                  : "status";
    for (std::string& text : format_message(message, plan, origin))
      add(address, {topic(address, kind), std::move(text)});
  }
  for (Index output = 0; is_last(message) && output < std::ssize(plan.outputs); ++output)
    growing_.erase(frames_topic(address, plan, output));
  send_more();
}

void Publisher::complain(const Address& address, const Refusal& refusal, std::string_view members) {
  tally_.note(refusal.reason(), fmt::format("{:.300}: {}", topic(address, "in"), refusal.what()));
  std::string text = format_refusal(refusal);
  text.insert(text.size() - 1, members);
  add(address, {topic(address, "errors"), std::move(text)});
  send_more();
}

void Publisher::add_frames(const Address& address, const std::string& frames_topic, Frames start, Frames end,
                           StartMembers members, std::string_view frames) {
  Publication publication{frames_topic, frames_message(start, members, frames)};
  publication.members = std::move(members);
  Waiting*& last = growing_[frames_topic];
  if (last != nullptr && last->end == start &&
      last->publication.payload.size() + frames.size() <= kMostJoinedBytes) {
    write_to_journal(publication);
    waiting_bytes_ -= last->publication.bytes();
    append_frames(last->publication.payload, frames);
    waiting_bytes_ += last->publication.bytes();
  } else {
    last = &add(address, std::move(publication));
  }
  last->end = end;
}

Publisher::Waiting& Publisher::add(const Address& address, Publication publication) {
  if (std::string errors = topic(address, "errors"); errors != publication.topic)
    publication.error_topic = std::move(errors);
  write_to_journal(publication);
  return enqueue(std::move(publication));
}

void Publisher::write_to_journal(Publication& publication) {
  publication.entry = journal_->append(
      {JournalEntry::Kind::Result, publication.topic, publication.payload, publication.is_retained ? 1 : 0});
}

Publisher::Waiting& Publisher::enqueue(Publication publication) {
  waiting_bytes_ += publication.bytes();
  return waiting_.emplace_back(Waiting{std::move(publication)});
}

void Publisher::send_more() {
  for (; !waiting_.empty() && sent_count_ < kMostSent; waiting_.pop_front()) {
    Waiting& next = waiting_.front();
    const auto growing = growing_.find(next.publication.topic);
    if (growing != growing_.end() && growing->second == &next) growing_.erase(growing);
    if (sent_count_++ == 0) oldest_sent_ = next.publication.entry;
    waiting_bytes_ -= next.publication.bytes();
    sent_bytes_ += next.publication.bytes();
    link_.send(std::move(next.publication));
  }
  if (bytes() > most_bytes_) is_full_ = true;
}

std::optional<Index> Publisher::oldest_unanswered() const {
  return oldest_sent_ || waiting_.empty() ? oldest_sent_ : waiting_.front().publication.entry;
}

void Publisher::take_receipts() {
  const SendQueue::Receipts receipts = link_.take_receipts();
  sent_count_ = receipts.count;
  sent_bytes_ = receipts.bytes;
  oldest_sent_ = receipts.oldest;
  tally_.published.Increment(static_cast<double>(receipts.confirmed));
  for (const SendQueue::Rejection& rejection : receipts.rejections) set_aside(rejection);
  if (receipts.confirmed > 0 || !receipts.rejections.empty()) {
    journal_->append({.kind = JournalEntry::Kind::Confirmed,
                      .first = oldest_unanswered().value_or(journal_->next_number())});
  }
  send_more();
  if (bytes() < most_bytes_ / 2 && std::exchange(is_full_, false)) on_room_();
}

void Publisher::set_aside(const SendQueue::Rejection& rejection) {
  const Publication& result = rejection.publication;
  const Refusal refusal(
      reasons::kUnpublished,
      fmt::format("the broker will not take a message for {:.300}: {}", result.topic, rejection.cause));
  std::string line = refusal.what();
  const fs::path path = folder_ / ".mqtt-set-aside";
  if (std::error_code absent;
      !folder_.empty() && (fs::file_size(path, absent) < kMostSetAsideBytes || absent)) {
    std::ofstream file(path, std::ios::app);
    if (file << result.topic << ' ' << result.payload << '\n' << std::flush)
      line += fmt::format(" (it is set aside in {})", path.string());
  }
  tally_.note(refusal.reason(), line);
  if (result.error_topic.empty()) return;
  Publication notice{result.error_topic, format_refusal(refusal)};
  write_to_journal(notice);
  enqueue(std::move(notice));
}

/// Version 0.1.0 had no journal, and left its unconfirmed results in this file.
void Publisher::adopt_spool() {
  const fs::path spool = folder_ / ".mqtt-unsent";
  if (!fs::exists(spool)) return;
  try {
    for (auto& [number, record] : decode_state(read_file(spool)).records) {
      Publication publication{std::move(record.state), std::move(record.frames)};
      write_to_journal(publication);
      enqueue(std::move(publication));
    }
    journal_->flush();
    if (!journal_->has_ever_failed()) fs::remove(spool);
  } catch (const Error& error) {
    fs::rename(spool, fs::path(spool) += ".unused");
    tally_.note(reasons::kCheckpoint, error.within(spool.string() + " was set aside").what());
  }
}

bool Publisher::finish() {
  take_receipts();
  link_.close();
  journal_->flush();
  if (is_empty()) return true;
  const std::string count = count_of(sent_count_ + std::ssize(waiting_), "message");
  if (journal_->is_enabled() && !journal_->has_ever_failed()) {
    log_info(fmt::format("keeping {} for the broker until the next start", count));
    return true;
  }
  log_error(fmt::format("the broker never got {}; {} to keep them for the next start", count,
                        journal_->is_enabled() ? "free some space in the --state folder" : "give --state"));
  return false;
}

}  // namespace pl
