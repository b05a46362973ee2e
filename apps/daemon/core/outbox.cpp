#include "apps/daemon/core/outbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

namespace pl {
namespace {

constexpr double kRememberedSeconds = 10;
/// Even as JSON, this is well within the 1 MiB that stock clients accept.
constexpr Index kLongestBlockBytes = Index{1} << 16;

Index size_of(const OutputBlock& block) {
  return static_cast<Index>(sizeof(Message) + block.frames.bytes().size() +
                            block.events.size() * sizeof(ReportedEvent));
}

Index size_of(const Message& message) {
  constexpr Index kNoticeBytes = 1024;
  const auto* block = std::get_if<OutputBlock>(&message);
  return block != nullptr ? size_of(*block) : kNoticeBytes;
}

/// False if no frame or event was there to drop.
bool drop_before(OutputBlock& block, Frames frame) {
  frame = std::clamp(frame, block.start, block.end);
  const Frames dropped = std::min(frame - block.start, block.frames.size());
  block.start = frame;
  block.frames = block.frames.slice(dropped, block.frames.size());
  return std::erase_if(block.events, [&](const ReportedEvent& found) { return found.at < frame; }) > 0 ||
         dropped > 0;
}

/// An event is saved without its channel. That goes in the record's frames, which events leave empty.
constexpr std::size_t kSavedEventBytes = offsetof(ReportedEvent, channel);

/// An output's blocks are joined in one record.
void save_block(SavedState& saved, std::string_view kind, const OutputBlock& block) {
  SavedState::Record& record =
      saved.records.try_emplace(fmt::format("{}/{}", kind, block.output), SavedState::Record{block.start})
          .first->second;
  record.frames += block.frames.bytes();
  for (const ReportedEvent& found : block.events) {
    record.state.append(reinterpret_cast<const char*>(&found), kSavedEventBytes);
    record.frames.append(reinterpret_cast<const char*>(&found.channel), sizeof found.channel);
  }
}

std::optional<OutputBlock> saved_block(const SavedState& saved, std::string_view kind, Index output,
                                       Index frame_bytes, Frames end) {
  const auto found = saved.records.find(fmt::format("{}/{}", kind, output));
  if (found == saved.records.end() || found->second.count < 0 || found->second.count >= end)
    return std::nullopt;
  const SavedState::Record& record = found->second;
  const Frames frames =
      !record.state.empty()
          ? 0
          : std::min(std::ssize(record.frames) / std::max<Index>(frame_bytes, 1), end - record.count);
  OutputBlock block{output, record.count, end, FrameBlock::copy_of(record.frames.data(), frame_bytes, frames),
                    std::vector<ReportedEvent>(record.state.size() / kSavedEventBytes)};
  for (std::size_t i = 0; i < block.events.size(); ++i) {
    ReportedEvent& event = block.events[i];
    std::copy_n(&record.state[i * kSavedEventBytes], kSavedEventBytes, reinterpret_cast<char*>(&event));
    if (record.frames.size() < (i + 1) * sizeof(Index)) continue;
    std::copy_n(&record.frames[i * sizeof(Index)], sizeof(Index), reinterpret_cast<char*>(&event.channel));
  }
  return block;
}

}  // namespace

Outbox::Outbox(const std::vector<Frames>& positions) : next_(positions), oldest_(positions) {}

void Outbox::add(Message message) {
  auto* block = std::get_if<OutputBlock>(&message);
  if (block == nullptr) return enqueue(std::move(message));
  if (const Frames next = next_[block->output]; block->start < next && drop_before(*block, next))
    oldest_[block->output] = std::max(oldest_[block->output], block->start);
  const FrameBlock& frames = block->frames;
  if (frames.bytes().empty() && block->events.empty()) return;
  if (std::ssize(frames.bytes()) <= kLongestBlockBytes) return enqueue(std::move(message));

  const Frames most = std::max<Frames>(kLongestBlockBytes / frames.frame_bytes(), 1);
  for (Frames from = 0; from < frames.size(); from += most) {
    const Frames to = std::min(from + most, frames.size());
    enqueue(OutputBlock{block->output, block->start + from, block->start + to, frames.slice(from, to)});
  }
}

void Outbox::enqueue(Message message) {
  if (unsent_.empty()) touch();
  unsent_bytes_ += size_of(message);
  unsent_.push_back(std::move(message));
}

void Outbox::pop(Index most_remembered) {
  unsent_bytes_ -= size_of(unsent_.front());
  const Moment time = last_activity_ = now();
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

void Outbox::save(SavedState& saved, bool with_sent) const {
  for (const Message& message : unsent_) {
    if (const auto* block = std::get_if<OutputBlock>(&message)) save_block(saved, "unsent", *block);
  }
  if (!with_sent) return;
  for (const Sent& sent : sent_) save_block(saved, "sent", sent.block);
}

void Outbox::restore(const SavedState& saved, const Plan& plan) {
  for (Index output = 0; output < std::ssize(next_); ++output) {
    const Index frame_bytes = plan.outputs[output].type.bytes();
    if (std::optional<OutputBlock> unsent =
            saved_block(saved, "unsent", output, frame_bytes, next_[output])) {
      next_[output] = oldest_[output] = unsent->start;
      add(std::move(*unsent));
    }
    if (std::optional<OutputBlock> sent = saved_block(saved, "sent", output, frame_bytes, next_[output])) {
      oldest_[output] = sent->start;
      sent_bytes_ += size_of(*sent);
      sent_.push_back({std::move(*sent), now()});
    }
  }
}

}  // namespace pl
