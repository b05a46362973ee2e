#include "apps/daemon/core/reload_queue.h"

namespace pl {
namespace {

/// One thread warms them all, and each keeps its input until that is done.
constexpr Index kMostWarming = 16;

ReloadTicket recorded_bytes(const MemoryBudget& memory, Index bytes) {
  const auto reservation = std::make_shared<Reservation>(memory);
  reservation->record(bytes);
  return reservation;
}

}  // namespace

void ReloadQueue::add(const std::shared_ptr<LiveStream>& stream, ServedPtr served, ReloadTicket ticket) {
  waiting_[stream->id()] = {stream, std::move(served), std::move(ticket)};
  // Not at once: the other streams may first need the spare memory, to grow to the new plan's size.
  if (waiting_.size() == 1) loop_.post([this] { admit(); });
}

void ReloadQueue::admit() {
  while (!waiting_.empty() && warming_ < kMostWarming) {
    const std::shared_ptr<LiveStream> stream = waiting_.begin()->second.stream.lock();
    // The stream's own reservation covers the new plan. This is for the old one and its saved state.
    const Index bytes = stream ? 2 * reserved_bytes(*stream->served()->plan) : 0;
    const bool is_hurried = bytes > memory_.spare();
    if (is_hurried && hurried_ > 0) return;
    Waiting next = std::move(waiting_.extract(waiting_.begin()).mapped());
    if (!stream) continue;

    const ReloadTicket memory =
        is_hurried ? counted_ticket(hurried_, nullptr) : recorded_bytes(memory_, bytes);
    stream->move_to({.served = std::move(next.served),
                     .until_warmed = counted_ticket(warming_, std::move(next.ticket)),
                     .until_done = memory,
                     .is_hurried = is_hurried});
  }
}

ReloadTicket ReloadQueue::counted_ticket(Index& count, ReloadTicket inner) {
  ++count;
  return {nullptr, [this, &loop = loop_, &count, inner = std::move(inner)](void*) mutable {
            inner.reset();
            loop.post([this, &count] {
              --count;
              admit();
            });
          }};
}

}  // namespace pl
