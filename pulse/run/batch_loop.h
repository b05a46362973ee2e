#pragma once

#include <span>

#include "pulse/run/batch.h"

namespace pl {

/// Pushes streams together, again and again, until none can get further. `offer(member)` gives a member's
/// next item, and `settle(member, item)` takes it back and returns whether to go on. `members` is
/// overwritten, and `items` is room for as many, so that nothing here allocates.
template <class Member, class Offer, class Settle>
void push_until_settled(Batch& batch, std::span<Member*> members, std::span<BatchItem> items, Offer offer,
                        Settle settle) {
  while (!members.empty()) {
    for (std::size_t i = 0; i < members.size(); ++i) items[i] = offer(*members[i]);
    batch.push(items.first(members.size()));
    std::size_t kept = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (settle(*members[i], items[i])) members[kept++] = members[i];
    }
    members = members.first(kept);
  }
}

}  // namespace pl
