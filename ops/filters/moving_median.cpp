// The window's lower and upper halves are two heaps whose tops meet at the median. Each frame in the window
// has a slot that says where it is, so the oldest can be taken out of the middle of either.

#include "ops/filters/moving_median.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace pl {
namespace {

struct Entry {
  double key;
  Index slot;
};

struct Place {
  enum Half : std::int32_t { kAbsent, kLower, kUpper } half;
  std::int32_t position;
};

/// A heap with its least key on top, in a filter's state.
class Heap {
 public:
  Heap(Place::Half half, Index& count, Entry* entries, Place* places)
      : half_(half), count_(count), entries_(entries), places_(places) {}

  Index count() const { return count_; }
  double top() const { return entries_[0].key; }
  void push(Entry entry) { sift(count_++, entry); }

  Entry remove(Index position) {
    const Entry removed = entries_[position];
    if (position < --count_) sift(position, entries_[count_]);
    places_[removed.slot].half = Place::kAbsent;
    return removed;
  }

  /// The other heap's keys have the opposite sign.
  void give_top_to(Heap& other) {
    const Entry entry = remove(0);
    other.push({-entry.key, entry.slot});
  }

 private:
  /// Moves the hole at `position` up or down to where `entry` belongs.
  void sift(Index position, Entry entry) {
    for (Index parent; position > 0 && entry.key < entries_[parent = (position - 1) / 2].key;
         position = parent) {
      put(position, entries_[parent]);
    }
    for (Index child; (child = 2 * position + 1) < count_; position = child) {
      if (child + 1 < count_ && entries_[child + 1].key < entries_[child].key) ++child;
      if (entry.key <= entries_[child].key) break;
      put(position, entries_[child]);
    }
    put(position, entry);
  }

  void put(Index position, Entry entry) {
    entries_[position] = entry;
    places_[entry.slot] = {half_, static_cast<std::int32_t>(position)};
  }

  Place::Half half_;
  Index& count_;
  Entry* entries_;
  Place* places_;
};

Index heap_capacity(Frames size) { return size / 2 + 2; }

}  // namespace

Index MovingMedian::state_bytes() const {
  return static_cast<Index>(2 * sizeof(Index) + 2 * heap_capacity(size) * sizeof(Entry) +
                            size * sizeof(Place));
}

bool MovingMedian::accepts(const std::byte* state) const {
  const auto* counts = reinterpret_cast<const Index*>(state);
  const auto* entries = reinterpret_cast<const Entry*>(counts + 2);
  const auto* places = reinterpret_cast<const Place*>(entries + 2 * heap_capacity(size));
  std::array<Index, 2> present{};
  for (Index slot = 0; slot < size; ++slot) {
    const Place& place = places[slot];
    if (place.half == Place::kAbsent) continue;
    if (place.half != Place::kLower && place.half != Place::kUpper) return false;
    const Index half = place.half == Place::kLower ? 0 : 1;
    if (place.position < 0 || place.position >= std::min(counts[half], heap_capacity(size))) return false;
    if (entries[half * heap_capacity(size) + place.position].slot != slot) return false;
    ++present[half];
  }
  return present[0] == counts[0] && present[1] == counts[1] && counts[1] == (counts[0] + counts[1]) / 2;
}

double MovingMedian::operator()(std::byte* state, Frames t, double x) const noexcept {
  auto* counts = reinterpret_cast<Index*>(state);
  auto* entries = reinterpret_cast<Entry*>(counts + 2);
  auto* places = reinterpret_cast<Place*>(entries + 2 * heap_capacity(size));
  // The lower half's keys are negated, which puts its greatest value on top.
  Heap lower(Place::kLower, counts[0], entries, places);
  Heap upper(Place::kUpper, counts[1], entries + heap_capacity(size), places);

  const Index slot = t % size;
  const Place oldest = places[slot];
  if (oldest.half != Place::kAbsent) (oldest.half == Place::kLower ? lower : upper).remove(oldest.position);
  if (!std::isnan(x)) {
    const bool is_upper = upper.count() > 0 && x >= upper.top();
    (is_upper ? upper : lower).push({is_upper ? x : -x, slot});
  }
  while (lower.count() > upper.count() + 1) lower.give_top_to(upper);
  while (upper.count() > lower.count()) upper.give_top_to(lower);

  if (lower.count() == 0) return NAN;
  return lower.count() > upper.count() ? -lower.top() : (upper.top() - lower.top()) / 2;
}

}  // namespace pl
