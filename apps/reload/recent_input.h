#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pulse/plan/plan.h"

namespace pl {

/// The fewest frames of the first input in which every input has a whole number.
Frames input_group(const Plan& plan);

/// Frames [start, end) of a plan's first input, and those of the others that go with them. All positions
/// are multiples of `input_group`.
class RecentInput {
 public:
  RecentInput(const Plan& plan, Frames start);

  Frames start() const { return start_; }
  Frames end() const { return end_; }
  std::string_view bytes(Index input, Frames from, Frames to) const;

  /// Takes the bytes of each input.
  void append(std::span<const std::string> inputs);
  /// Puts silence first, so as to start at `frame`.
  void pad_back_to(Frames frame);
  /// May keep up to half as much again, so that frames are seldom moved.
  void forget_before(Frames frame);

 private:
  struct Track {
    Ratio ratio;
    Index frame_bytes;
    std::string bytes;

    Index size_of(Frames frames) const { return ratio.floor_of(frames) * frame_bytes; }
  };

  std::vector<Track> tracks_;
  Frames group_;
  Frames start_;
  Frames end_;
};

}  // namespace pl
