#pragma once

#include <cstdint>
#include <string>

#include "engine/shape.h"

namespace pl {

/// Tells whether a node of one pipeline computes what a node of another does, so that a reload may carry its
/// state over. It covers the node as written and everything before it, but no name, position or path.
struct Fingerprint {
  std::uint64_t digest = 0;
  /// For a detector, a digest that leaves out its own settings. Otherwise zero.
  std::uint64_t detector = 0;
  /// The `parameter_bit` of each live parameter that reaches the node. Their values are not in the digests,
  /// since each stream has its own.
  std::uint64_t parameters = 0;
  /// True if the node is part of a model that also reads frame numbers, as a cumulative mean divides a sum by
  /// them. Its state is then of use only if it began at frame 0.
  bool needs_first_frame = false;
};

/// Parameters 64 apart share a bit, which at worst makes an unchanged node look changed.
constexpr std::uint64_t parameter_bit(Index parameter) { return std::uint64_t{1} << (parameter % 64); }

struct NodeFingerprint {
  std::string node;
  Fingerprint fingerprint;
};

}  // namespace pl
