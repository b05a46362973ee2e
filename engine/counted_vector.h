#pragma once

#include <memory>
#include <vector>

#include "engine/limits.h"

namespace pl {

/// Charges each allocation to the load that is running on this thread, if there is one, before making it.
template <class T>
struct CountingAllocator {
  using value_type = T;

  CountingAllocator() = default;
  template <class Other>
  explicit CountingAllocator(const CountingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    spend_on_table(static_cast<double>(count), sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* entries, std::size_t count) { std::allocator<T>().deallocate(entries, count); }
  bool operator==(const CountingAllocator&) const = default;
};

/// A table whose length comes from a file's numbers. It throws an Error rather than grow past the load's
/// limits, so its user need not know of them. Give it its size at once where that is known: a table that
/// grows is charged for each step of its growth.
template <class T>
using CountedVector = std::vector<T, CountingAllocator<T>>;

}  // namespace pl
