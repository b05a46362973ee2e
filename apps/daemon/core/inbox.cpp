#include "apps/daemon/core/inbox.h"

#include <algorithm>

#include "apps/io/formats/pcm.h"
#include "apps/reload/reload_rules.h"

namespace pl {
namespace {

/// An entry's bookkeeping, which outweighs a message of one frame.
constexpr Index kEntryBytes = 160;

Index size_of(const ParameterChange& change) { return kEntryBytes + std::ssize(change.name); }

}  // namespace

Inbox::Inbox(const Plan& plan, Frames position) : group_frames_(input_group(plan)), position_(position) {
  for (const Port& port : plan.inputs) {
    shares_.push_back({port.ratio.floor_of(group_frames_), port.type});
    group_values_ += shares_.back().frames * port.type.size();
  }
}

void Inbox::add_samples(std::string_view bytes, ElementType type) {
  touch();
  const std::size_t group_bytes = group_values_ * type.bytes;
  if (!fragment_.empty()) {
    const std::string_view rest = bytes.substr(0, group_bytes - fragment_.size() % group_bytes);
    fragment_ += rest;
    bytes.remove_prefix(rest.size());
    if (fragment_.size() % group_bytes != 0) return;
    add_groups(fragment_, type);
  }
  const std::size_t whole = bytes.size() / group_bytes * group_bytes;
  if (whole > 0) add_groups(bytes.substr(0, whole), type);
  fragment_ = bytes.substr(whole);
}

void Inbox::add_groups(std::string_view bytes, ElementType type) {
  const Index groups = std::ssize(bytes) / (group_values_ * type.bytes);
  InputBlock block;
  for (const Share& share : shares_) block.inputs.emplace_back(share.type.bytes(), groups * share.frames);
  // A lone input's groups follow one another, and so are decoded in one run.
  const Index run = shares_.size() == 1 ? groups : 1;
  const char* source = bytes.data();
  for (Index group = 0; group < groups; group += run) {
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      const Share& share = shares_[i];
      const Index values = run * share.frames * share.type.size();
      decode_pcm(type, source, values, share.type.dtype,
                 block.inputs[i].data() + group * share.frames * share.type.bytes());
      source += values * type.bytes;
    }
  }
  position_ += block.size();
  bytes_ += kEntryBytes + block.bytes();
  queue_.emplace_back(Samples{std::move(block), last_activity_});
}

void Inbox::add_change(ParameterChange change) {
  touch();
  bytes_ += size_of(change);
  queue_.emplace_back(std::move(change));
}

void Inbox::add_flush() {
  is_flushed_ = true;
  queue_.emplace_back(Flush{});
}

void Inbox::clear() {
  for (const auto& entry : queue_) {
    if (const auto* samples = std::get_if<Samples>(&entry)) position_ -= samples->block.size();
  }
  queue_.clear();
  bytes_ = 0;
}

Orders Inbox::take(Frames most) {
  Orders orders;
  for (; !queue_.empty() && std::holds_alternative<ParameterChange>(queue_.front()); queue_.pop_front()) {
    bytes_ -= size_of(orders.changes.emplace_back(std::get<ParameterChange>(std::move(queue_.front()))));
  }
  for (Frames left = round_up(most, group_frames_); left > 0 && !queue_.empty();) {
    auto* next = std::get_if<Samples>(&queue_.front());
    if (next == nullptr) break;
    if (orders.blocks.empty()) orders.arrival = next->arrival;
    if (next->block.size() > left) {
      orders.blocks.push_back(next->block.take_front(left));
    } else {
      orders.blocks.push_back(std::move(next->block));
      queue_.pop_front();
      bytes_ -= kEntryBytes;
    }
    left -= orders.blocks.back().size();
    bytes_ -= orders.blocks.back().bytes();
  }
  orders.flush = !queue_.empty() && std::holds_alternative<Flush>(queue_.front());
  if (orders.flush) queue_.pop_front();
  return orders;
}

}  // namespace pl
