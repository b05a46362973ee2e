#include "apps/daemon/core/outbox.h"

#include <fmt/format.h>

#include <algorithm>

namespace pl {
namespace {

constexpr double kRememberedSeconds = 10;

Index size_of(const OutputBlock& block) {
  return static_cast<Index>(sizeof(Message) + block.bytes.size() + block.events.size() * sizeof(Detection));
}

Index size_of(const Message& message) {
  constexpr Index kNoticeBytes = 1024;
  const auto* block = std::get_if<OutputBlock>(&message);
  return block != nullptr ? size_of(*block) : kNoticeBytes;
}

/// Moves the part of a block that lies before `frame` into the result.
OutputBlock split_off(OutputBlock& block, Frames frame) {
  frame = std::clamp(frame, block.start, block.end);
  const Index bytes = std::ssize(block.bytes) / (block.end - block.start) * (frame - block.start);
  const auto later = std::find_if(block.events.begin(), block.events.end(),
                                  [&](const Detection& found) { return found.at >= frame; });
  OutputBlock head{
      block.output, block.start, frame, block.bytes.substr(0, bytes), {block.events.begin(), later}};
  block.start = frame;
  block.bytes.erase(0, bytes);
  block.events.erase(block.events.begin(), later);
  return head;
}

bool holds_nothing(const OutputBlock& block) { return block.bytes.empty() && block.events.empty(); }

std::string record_name(Index output) { return fmt::format("unsent/{}", output); }

}  // namespace

Outbox::Outbox(const std::vector<Frames>& positions) : next_(positions), oldest_(positions) {}

void Outbox::add(Message message) {
  if (auto* block = std::get_if<OutputBlock>(&message)) {
    if (block->start < next_[block->output]) {
      if (OutputBlock had = split_off(*block, next_[block->output]); !holds_nothing(had)) {
        oldest_[had.output] = std::max(oldest_[had.output], had.end);
      }
    }
    if (holds_nothing(*block)) return;
  }
  unsent_bytes_ += size_of(message);
  unsent_.push_back(std::move(message));
}

void Outbox::pop(Index most_remembered) {
  unsent_bytes_ -= size_of(unsent_.front());
  const Moment time = now();
  if (auto* block = std::get_if<OutputBlock>(&unsent_.front())) {
    next_[block->output] = block->end;
    sent_bytes_ += size_of(*block);
    sent_.push_back({std::move(*block), time});
  }
  unsent_.pop_front();
  while (!sent_.empty() &&
         (sent_bytes_ > most_remembered || seconds_between(sent_.front().time, time) > kRememberedSeconds)) {
    const OutputBlock& block = sent_.front().block;
    oldest_[block.output] = std::max(oldest_[block.output], block.end);
    sent_bytes_ -= size_of(block);
    sent_.pop_front();
  }
}

void Outbox::seek(const std::vector<Frames>& received) {
  if (received.empty()) return;
  for (std::size_t i = 0; i < std::min(received.size(), next_.size()); ++i)
    next_[i] = std::max(received[i], oldest_[i]);
  unsent_bytes_ = sent_bytes_ = 0;
  std::deque<Message> later = std::exchange(unsent_, {});
  for (Sent& sent : std::exchange(sent_, {})) add(std::move(sent.block));
  for (Message& message : later) add(std::move(message));
}

void Outbox::save(SavedState& saved) const {
  for (const Message& message : unsent_) {
    const auto* block = std::get_if<OutputBlock>(&message);
    if (block == nullptr) continue;
    SavedState::Record& record =
        saved.records.try_emplace(record_name(block->output), SavedState::Record{block->start}).first->second;
    record.frames += block->bytes;
    record.state.append(reinterpret_cast<const char*>(block->events.data()),
                        block->events.size() * sizeof(Detection));
  }
}

void Outbox::restore(const SavedState& saved) {
  for (Index output = 0; output < std::ssize(next_); ++output) {
    const auto found = saved.records.find(record_name(output));
    if (found == saved.records.end()) continue;
    const SavedState::Record& record = found->second;
    OutputBlock block{output, record.count, next_[output], record.frames,
                      std::vector<Detection>(record.state.size() / sizeof(Detection))};
    std::copy_n(record.state.data(), block.events.size() * sizeof(Detection),
                reinterpret_cast<char*>(block.events.data()));
    next_[output] = oldest_[output] = block.start;
    add(std::move(block));
  }
}

}  // namespace pl
