#include "apps/daemon/mqtt/publisher.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/os/atomic_file.h"
#include "apps/daemon/log.h"
#include "apps/daemon/protocol.h"
#include "apps/io/text.h"
#include "apps/net/url.h"
#include "config/file_contents.h"
#include "engine/error.h"
#include "pulse/run/state_file.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

constexpr Index kMostBytes = 32 * kMebibyte;
/// Enough to keep the link busy between two visits of the event loop.
constexpr std::size_t kMostSent = 256;
/// Some brokers take no more than 128 KiB.
constexpr std::size_t kMostJoinedBytes = 1 << 16;

}  // namespace

Publisher::Publisher(EventLoop& loop, const ServeOptions& options, BrokerSettings broker, Tally& tally,
                     Task on_room)
    : prefix_(options.mqtt.prefix),
      spool_(options.state.empty() ? "" : fs::path(options.state) / ".mqtt-unsent"),
      tally_(tally),
      on_room_(std::move(on_room)),
      link_(loop, std::move(broker), "", [this] { take_receipts(); }) {
  if (!spool_.empty() && fs::exists(spool_)) restore();
}

std::string Publisher::topic(const Address& address, std::string_view kind) const {
  return fmt::format("{}/{}/{}/{}", prefix_, address.pipeline, kind, address.key);
}

std::string Publisher::frames_topic(const Address& address, const Plan& plan, Index output) const {
  const auto is_signal = [](const Port& port) { return port.events == EventKind::None; };
  const bool is_first = std::none_of(plan.outputs.begin(), plan.outputs.begin() + output, is_signal);
  return topic(address, is_first ? "out" : "outputs/" + percent_encoded(plan.outputs[output].name));
}

void Publisher::publish(const Address& address, const Message& message, const Plan& plan, Frames origin) {
  const auto* block = std::get_if<OutputBlock>(&message);
  if (block != nullptr && block->events.empty()) {
    const Frames offset = plan.outputs[block->output].ratio.ceil_of(origin);
    add_frames(frames_topic(address, plan, block->output), offset + block->start, offset + block->end,
               format_frames(*block, plan));
  } else {
    const char* kind = block != nullptr                           ? "events"
                       : std::holds_alternative<Problem>(message) ? "errors"
                                                                  : "status";
    for (std::string& text : format_message(message, plan, origin))
      add({topic(address, kind), std::move(text)});
  }
  for (Index output = 0; is_last(message) && output < std::ssize(plan.outputs); ++output)
    growing_.erase(frames_topic(address, plan, output));
  send_more();
}

void Publisher::complain(const Address& address, const Refusal& refusal, std::string_view members) {
  tally_.note(refusal.reason(), fmt::format("{:.300}: {}", topic(address, "in"), refusal.what()));
  std::string text = format_refusal(refusal);
  text.insert(text.size() - 1, members);
  add({topic(address, "errors"), std::move(text)});
  send_more();
}

void Publisher::add_frames(const std::string& topic, Frames start, Frames end, std::string_view frames) {
  Waiting*& last = growing_[topic];
  if (last != nullptr && last->end == start &&
      last->publication.payload.size() + frames.size() <= kMostJoinedBytes) {
    std::string& payload = last->publication.payload;
    bytes_ -= std::ssize(payload);
    payload.resize(payload.size() - std::string_view("]}").size());
    payload.append(",").append(frames.substr(1)).append("}");
    bytes_ += std::ssize(payload);
  } else {
    last = &add({topic, fmt::format(R"({{"start":{},"frames":{}}})", start, frames)});
  }
  last->end = end;
}

Publisher::Waiting& Publisher::add(Publication publication) {
  bytes_ += publication.bytes();
  return waiting_.emplace_back(Waiting{std::move(publication)});
}

void Publisher::send_more() {
  for (; !waiting_.empty() && sent_bytes_.size() < kMostSent; waiting_.pop_front()) {
    Waiting& next = waiting_.front();
    const auto growing = growing_.find(next.publication.topic);
    if (growing != growing_.end() && growing->second == &next) growing_.erase(growing);
    sent_bytes_.push_back(next.publication.bytes());
    link_.send(std::move(next.publication));
  }
  if (bytes_ > kMostBytes) is_full_ = true;
}

void Publisher::take_receipts() {
  const Link::Receipts receipts = link_.take_receipts();
  tally_.published.Increment(static_cast<double>(receipts.confirmed));
  for (const std::string& rejection : receipts.rejections)
    tally_.note(reasons::kUnpublished, "the broker will not take a message for " + rejection);
  for (Index i = 0; i < receipts.confirmed + std::ssize(receipts.rejections); ++i) {
    bytes_ -= sent_bytes_.front();
    sent_bytes_.pop_front();
    if (std::error_code ignored; spooled_ > 0 && --spooled_ == 0) fs::remove(spool_, ignored);
  }
  send_more();
  if (bytes_ < kMostBytes / 2 && std::exchange(is_full_, false)) on_room_();
}

void Publisher::restore() {
  try {
    for (auto& [number, record] : decode_state(read_file(spool_)).records)
      add({std::move(record.state), std::move(record.frames)});
  } catch (const Error& error) {
    fs::rename(spool_, fs::path(spool_) += ".unused");
    tally_.note(reasons::kCheckpoint, error.within(spool_.string() + " was set aside").what());
  }
  spooled_ = std::ssize(waiting_);
  send_more();
}

bool Publisher::finish() {
  take_receipts();
  link_.close();
  std::vector<Publication> unsent = link_.take_unanswered();
  for (Waiting& waiting : waiting_) unsent.push_back(std::move(waiting.publication));
  if (unsent.empty()) return true;

  const std::string count = count_of(std::ssize(unsent), "message");
  if (spool_.empty()) {
    log_error(fmt::format("the broker never got {}; give --state to keep them for the next start", count));
    return false;
  }
  SavedState saved;
  for (Publication& publication : unsent) {
    const std::string number = fmt::format("{:012}", saved.records.size());
    saved.records[number] = {.frames = std::move(publication.payload), .state = std::move(publication.topic)};
  }
  try {
    replace_file(spool_, encode_state(saved));
  } catch (const std::exception& fault) {
    log_error(fmt::format("cannot keep {} for the broker: {}", count, fault.what()));
    return false;
  }
  log_info(fmt::format("keeping {} for the broker until the next start", count));
  return true;
}

}  // namespace pl
