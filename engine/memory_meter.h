#pragma once

#include <functional>

namespace pl {

/// While it lives, it is told of each `spend_memory` on this thread, in a load or not, before the memory is
/// taken. It refuses by throwing. A server uses it to hold all its clients' work to one limit. Only the
/// innermost meter is told.
class MemoryMeter {
 public:
  explicit MemoryMeter(std::function<void(double bytes)> charge);
  ~MemoryMeter();
  MemoryMeter(const MemoryMeter&) = delete;
  MemoryMeter& operator=(const MemoryMeter&) = delete;

  /// Tells this thread's meter, if there is one.
  static void note(double bytes);

 private:
  std::function<void(double)> charge_;
  MemoryMeter* outer_;
};

}  // namespace pl
