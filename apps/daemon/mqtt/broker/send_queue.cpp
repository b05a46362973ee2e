#include "apps/daemon/mqtt/broker/send_queue.h"

#include <algorithm>

#include "apps/daemon/mqtt/broker/frames_message.h"

namespace pl {
namespace {

constexpr int kMostHangUps = 3;
constexpr std::chrono::minutes kPrecedentLife{1};
constexpr const char* kHangsUp =
    "the broker hangs up on it; check the broker's access rules, or give its limit as --mqtt-max-packet";

}  // namespace

void SendQueue::add(Publication publication) {
  bytes_ += publication.bytes();
  items_.push_back({std::move(publication)});
}

void SendQueue::send(Connection& connection) {
  const auto is_sent = [](const Item& item) { return item.packet_id != 0; };
  std::size_t i = std::partition_point(items_.begin(), items_.end(), is_sent) - items_.begin();
  while (i < items_.size() && (i == 0 || items_[i - 1].hang_ups == 0)) {
    cut(i, connection.most_packet_bytes());
    if (has_precedent(items_[i].publication)) {
      finish(i, kHangsUp);
    } else {
      items_[i].packet_id = connection.publish(items_[i].publication);
      ++i;
    }
  }
}

void SendQueue::cut(std::size_t index, Index most_packet_bytes) {
  Publication& whole = items_[index].publication;
  if (whole.packet_bytes() <= most_packet_bytes) return;
  const Index room = std::ssize(whole.payload) - (whole.packet_bytes() - most_packet_bytes);
  bytes_ -= whole.bytes();
  std::vector<Item> parts;
  for (std::string& text : cut_frames_message(std::exchange(whole.payload, {}), whole.members, room)) {
    Publication& part = parts.emplace_back(items_[index]).publication;
    part.payload = std::move(text);
    bytes_ += part.bytes();
  }
  const auto place = items_.erase(items_.begin() + static_cast<Index>(index));
  items_.insert(place, std::make_move_iterator(parts.begin()), std::make_move_iterator(parts.end()));
}

bool SendQueue::has_precedent(const Publication& publication) const {
  const auto found = precedents_.find(publication.topic);
  return found != precedents_.end() && publication.payload.size() >= found->second.bytes &&
         Clock::now() < found->second.expiry;
}

void SendQueue::note_answer(const Connection::Answer& answer) {
  const auto item = std::find_if(items_.begin(), items_.end(),
                                 [&](const Item& sent) { return sent.packet_id == answer.packet_id; });
  if (item != items_.end()) finish(item - items_.begin(), answer.rejection);
}

bool SendQueue::note_end(bool was_hang_up) {
  bool has_suspects = false;
  for (Item& item : items_) {
    if (std::exchange(item.packet_id, 0) == 0 || !was_hang_up) continue;
    ++item.hang_ups;
    has_suspects = true;
  }
  if (has_suspects && items_.front().hang_ups >= kMostHangUps) {
    const Clock::time_point time = Clock::now();
    std::erase_if(precedents_, [&](const auto& entry) { return entry.second.expiry < time; });
    const Publication& culprit = items_.front().publication;
    precedents_[culprit.topic] = {culprit.payload.size(), time + kPrecedentLife};
    finish(0, kHangsUp);
  }
  return has_suspects;
}

void SendQueue::finish(std::size_t index, std::string rejection) {
  Publication& publication = items_[index].publication;
  bytes_ -= publication.bytes();
  if (rejection.empty()) {
    if (receipts_.confirmed++ == 0) first_confirmation_ = Clock::now();
  } else {
    receipts_.rejections.push_back({std::move(publication), std::move(rejection)});
  }
  items_.erase(items_.begin() + static_cast<Index>(index));
}

bool SendQueue::has_news() const {
  constexpr Index kManyAnswers = 64;
  constexpr std::chrono::milliseconds kLongestWait{10};
  if (!receipts_.rejections.empty()) return true;
  if (receipts_.confirmed == 0) return false;
  return items_.empty() || receipts_.confirmed >= kManyAnswers ||
         Clock::now() - first_confirmation_ > kLongestWait;
}

SendQueue::Receipts SendQueue::take_receipts() {
  receipts_.count = std::ssize(items_);
  receipts_.bytes = bytes_;
  if (!items_.empty()) receipts_.oldest = items_.front().publication.entry;
  return std::exchange(receipts_, {});
}

}  // namespace pl
