#include "apps/daemon/core/inbox.h"

#include <algorithm>

#include "apps/io/pcm.h"

namespace pl {
namespace {

/// Small messages are joined up to this size, so that their bookkeeping never outweighs them.
constexpr Index kSmallBytes = 1024;

Index size_of(const ParameterChange& change) { return kSmallBytes + std::ssize(change.name); }

}  // namespace

Inbox::Inbox(const Plan& plan, Frames position) : group_frames_(input_group(plan)), position_(position) {
  for (const Port& port : plan.inputs) group_values_ += port.ratio.floor_of(group_frames_) * port.type.size();
}

void Inbox::add_samples(std::string_view bytes, ElementType type) {
  fragment_ += bytes;
  const Index groups = std::ssize(fragment_) / (group_values_ * type.bytes);
  if (groups == 0) return;
  auto* last = queue_.empty() ? nullptr : std::get_if<Samples>(&queue_.back());
  if (last == nullptr || last->type != type || std::ssize(last->bytes) >= kSmallBytes) {
    last = &std::get<Samples>(queue_.emplace_back(Samples{.type = type, .arrival = now()}));
  }
  const Index whole = groups * group_values_ * type.bytes;
  last->bytes.append(fragment_, 0, whole);
  last->frames += groups * group_frames_;
  fragment_.erase(0, whole);
  position_ += groups * group_frames_;
  bytes_ += whole;
}

void Inbox::add_change(ParameterChange change) {
  bytes_ += size_of(change);
  queue_.emplace_back(std::move(change));
}

void Inbox::clear() {
  for (const auto& item : queue_) {
    if (const auto* samples = std::get_if<Samples>(&item)) position_ -= samples->frames;
  }
  queue_.clear();
  flush_ = false;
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
    const Frames frames = std::min(left, next->frames);
    const Index bytes = frames / group_frames_ * group_values_ * next->type.bytes;
    if (frames == next->frames) {
      orders.samples.push_back(std::move(*next));
      queue_.pop_front();
    } else {
      orders.samples.push_back({next->type, next->bytes.substr(0, bytes), frames, next->arrival});
      next->bytes.erase(0, bytes);
      next->frames -= frames;
    }
    left -= frames;
    bytes_ -= bytes;
  }
  if (queue_.empty()) orders.flush = std::exchange(flush_, false);
  return orders;
}

std::vector<std::string> decode_samples(const Plan& plan, const std::vector<Samples>& samples) {
  std::vector<std::string> inputs(plan.inputs.size());
  for (const Samples& piece : samples) {
    const Frames step = inputs.size() == 1 ? piece.frames : input_group(plan);
    const char* source = piece.bytes.data();
    for (Frames done = 0; done < piece.frames; done += step) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Port& port = plan.inputs[i];
        const Frames frames = port.ratio.floor_of(step);
        const std::size_t used = inputs[i].size();
        inputs[i].resize(used + frames * port.type.bytes());
        decode_pcm(piece.type, source, frames * port.type.size(), port.type.dtype, &inputs[i][used]);
        source += frames * port.type.size() * piece.type.bytes;
      }
    }
  }
  return inputs;
}

}  // namespace pl
