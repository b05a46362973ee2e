#pragma once

#include <map>

#include "apps/daemon/core/live_stream.h"

namespace pl {

/// Lets the streams of an edited pipeline begin their reloads, a few at a time and within --max-memory.
///
/// A reload holds both plans' streams, and for a while a saved state too, so it first reserves that memory.
/// If there is none to spare, it goes ahead as a hurried one, which is over in moments. Only one stream at a
/// time may do that, so the limit is passed by one reload at most.
class ReloadQueue {
 public:
  ReloadQueue(EventLoop& loop, MemoryBudget memory) : loop_(loop), memory_(std::move(memory)) {}

  /// `ticket` is held until the stream has warmed the new plan, or is known to stay on the old.
  void add(const std::shared_ptr<LiveStream>& stream, ServedPtr served, ReloadTicket ticket);
  bool contains(const LiveStream& stream) const { return waiting_.contains(stream.id()); }

 private:
  struct Waiting {
    std::weak_ptr<LiveStream> stream;
    ServedPtr served;
    ReloadTicket ticket;
  };

  void admit();
  /// A ticket that is counted in `count`, and holds `inner`, until it is let go.
  ReloadTicket counted_ticket(Index& count, ReloadTicket inner);

  EventLoop& loop_;
  MemoryBudget memory_;
  /// By the stream's id, so that a later revision takes the place of an earlier one.
  std::map<Index, Waiting> waiting_;
  Index warming_ = 0;
  Index hurried_ = 0;
};

}  // namespace pl
