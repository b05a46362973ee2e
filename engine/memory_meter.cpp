#include "engine/memory_meter.h"

#include <utility>

namespace pl {
namespace {

thread_local MemoryMeter* innermost_meter = nullptr;

}  // namespace

MemoryMeter::MemoryMeter(std::function<void(double)> charge)
    : charge_(std::move(charge)), outer_(std::exchange(innermost_meter, this)) {}

MemoryMeter::~MemoryMeter() { innermost_meter = outer_; }

void MemoryMeter::note(double bytes) {
  if (innermost_meter != nullptr) innermost_meter->charge_(bytes);
}

}  // namespace pl
