#pragma once

#include "api/pipeline.h"

namespace pl {

/// An estimate of the arithmetic in one pulse, which is the least that a worker can do for a stream before it
/// turns to another. Each frame of a node counts its multiply-adds, or the numbers that it reads or writes if
/// those are more.
struct PulseWork {
  double average = 0;
  /// Of a pulse in which every node computes. A model that is called once in 100 pulses counts in full.
  double peak = 0;
  /// The place of the node that adds most to the peak.
  std::string heaviest;
};

PulseWork estimate_pulse_work(const Pipeline& pipeline);

}  // namespace pl
