#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/limits.h"

namespace pl {

/// Charges each allocation to the load that is running on this thread, if there is one, before making it.
template <class T>
struct CountingAllocator {
  using value_type = T;
  /// Where `size_t` has 32 bits, a length of 2^32 + 1 from a file must not arrive here as 1.
  using size_type = std::uint64_t;
  using difference_type = std::int64_t;

  CountingAllocator() = default;
  template <class Other>
  explicit CountingAllocator(const CountingAllocator<Other>& /*other*/) {}

  T* allocate(size_type count) {
    spend_on_table(static_cast<double>(count), sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* entries, size_type count) { std::allocator<T>().deallocate(entries, count); }
  bool operator==(const CountingAllocator&) const = default;
};

/// A table whose length comes from a file's numbers. It throws an Error rather than grow past the load's
/// limits, so its user need not know of them. Give it its size at once where that is known: a table that
/// grows is charged for each step of its growth.
template <class T>
using CountedVector = std::vector<T, CountingAllocator<T>>;

}  // namespace pl
